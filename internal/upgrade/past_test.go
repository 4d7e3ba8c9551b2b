package upgrade

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
)

func TestRollbackTarget(t *testing.T) {
	t.Parallel()
	good := func(digest string) history.Revision {
		return history.Revision{Status: history.Succeeded, Digest: digest}
	}
	failed := history.Revision{Status: history.Failed, Digest: "f"}
	cutRollback := history.Revision{Status: history.Pending, Operation: plan.Rollback, Restores: 1, Digest: "a"}
	for _, row := range []struct {
		name        string
		log         history.Log
		asked, want int
		refusal     string
	}{
		{name: "the release before", log: history.Log{good("a"), good("b")}, want: 1},
		{name: "past a revision of the same release", log: history.Log{good("a"), good("b"), good("b")}, want: 1},
		{name: "past an earlier failure", log: history.Log{good("a"), failed, good("b")}, want: 1},
		{name: "after a failure, the base", log: history.Log{good("a"), good("b"), failed}, want: 2},
		{name: "a rollback that was cut off", log: history.Log{good("a"), good("b"), cutRollback}, want: 1},
		{name: "by number", log: history.Log{good("a"), good("b"), good("c")}, asked: 1, want: 1},
		{name: "a failed one", log: history.Log{failed, good("b")}, asked: 1, refusal: "is failed"},
		{name: "an unknown one", log: history.Log{good("a")}, asked: 9, refusal: "no revision 9"},
		{name: "the first", log: history.Log{good("a")}, refusal: "no earlier release"},
	} {
		for i := range row.log {
			row.log[i].Number = i + 1
		}
		got, err := rollbackTarget(row.log, row.asked)
		if row.refusal == "" && (err != nil || got.Number != row.want) || row.refusal != "" && (err == nil || !strings.Contains(err.Error(), row.refusal)) {
			t.Errorf("%s: revision %d, %v", row.name, got.Number, err)
		}
	}
}
