package report

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/rollout"
)

func TestRolloutProgress(t *testing.T) {
	events := []rollout.Event{
		{Context: "a", Event: plan.Event{Step: "Wait"}},
		{Context: "b\x1b", Event: plan.Event{Detail: "1 of 2 ready, and more than fits"}},
		{Context: "a", Event: plan.Event{Step: "done"}, Last: true},
		{Context: "b\x1b", Last: true},
	}
	for _, tc := range []struct {
		name          string
		width, height int
		want          string
	}{
		{name: "a log", want: "• a: Wait\n• a: done\n"},
		{name: "a terminal", width: 22, height: 10, want: "• a: Wait\n  a: Wait\n" +
			"\r\x1b[1A\x1b[J  a: Wait\n  b\\x1b: 1 of 2 ready\n" +
			"\r\x1b[2A\x1b[J• a: done\n  b\\x1b: 1 of 2 ready\n" +
			"\r\x1b[1A\x1b[J"},
	} {
		var out strings.Builder
		progress := NewRolloutProgress(&out)
		progress.size = func() (int, int) { return tc.width, tc.height }
		for _, e := range events {
			progress.Show(e)
		}
		if out.String() != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, &out, tc.want)
		}
	}
}
