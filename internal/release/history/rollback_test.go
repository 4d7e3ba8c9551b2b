package history

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/release/plan"
)

func TestRollbackTarget(t *testing.T) {
	t.Parallel()
	good := func(digest string) Revision {
		return Revision{Status: Succeeded, Digest: digest}
	}
	failed := Revision{Status: Failed, Digest: "f"}
	cutRollback := Revision{Status: Pending, Operation: plan.Rollback, Restores: 1, Digest: "a"}
	for _, row := range []struct {
		name        string
		log         Log
		asked, want int
		refusal     string
	}{
		{name: "the release before", log: Log{good("a"), good("b")}, want: 1},
		{name: "past a revision of the same release", log: Log{good("a"), good("b"), good("b")}, want: 1},
		{name: "past an earlier failure", log: Log{good("a"), failed, good("b")}, want: 1},
		{name: "after a failure, the base", log: Log{good("a"), good("b"), failed}, want: 2},
		{name: "a rollback that was cut off", log: Log{good("a"), good("b"), cutRollback}, want: 1},
		{name: "by number", log: Log{good("a"), good("b"), good("c")}, asked: 1, want: 1},
		{name: "a failed one", log: Log{failed, good("b")}, asked: 1, refusal: "is failed"},
		{name: "an unknown one", log: Log{good("a")}, asked: 9, refusal: "no revision 9"},
		{name: "the first", log: Log{good("a")}, refusal: "no earlier release"},
	} {
		for i := range row.log {
			row.log[i].Number = i + 1
		}
		got, err := row.log.RollbackTarget(row.asked)
		if row.refusal == "" && (err != nil || got.Number != row.want) || row.refusal != "" && (err == nil || !strings.Contains(err.Error(), row.refusal)) {
			t.Errorf("%s: revision %d, %v", row.name, got.Number, err)
		}
	}
}
