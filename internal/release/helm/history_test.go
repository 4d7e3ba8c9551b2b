package helm

import (
	"slices"
	"testing"
)

func revisions(h History) []int {
	var numbers []int
	for _, e := range h {
		numbers = append(numbers, e.Revision)
	}
	return numbers
}

func TestHistoryFindsTheBaseAndKeepsIt(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name     string
		statuses []Status
		base     int
		attempts []int
		// surplus is what is deleted to keep two records.
		surplus []int
	}{
		{name: "no release"},
		{name: "upgraded", statuses: []Status{"superseded", "superseded", "deployed"}, base: 3, surplus: []int{1}},
		{
			name: "failed again and again", statuses: []Status{"superseded", "deployed", "failed", "pending-upgrade"},
			base: 2, attempts: []int{3, 4}, surplus: []int{1},
		},
		{
			name: "a failed rollback superseded a failed upgrade", statuses: []Status{"deployed", "superseded", "failed"},
			base: 1, attempts: []int{2, 3},
		},
		{name: "killed while finishing", statuses: []Status{"superseded", "pending-upgrade"}, base: 1, attempts: []int{2}},
		{name: "never succeeded", statuses: []Status{"failed", "failed", "failed"}, attempts: []int{1, 2, 3}},
		{
			name: "installed again", statuses: []Status{"superseded", "uninstalled", "pending-install"},
			attempts: []int{3}, surplus: []int{1},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			var h History
			for i, status := range test.statuses {
				h = append(h, Entry{Revision: i + 1, Status: status})
			}
			base, attempts := h.Current()
			if base.Revision != test.base || !slices.Equal(revisions(attempts), test.attempts) {
				t.Errorf("the base is %d, and the attempts are %v", base.Revision, revisions(attempts))
			}
			if got := revisions(h.Surplus(2)); !slices.Equal(got, test.surplus) || h.Surplus(0) != nil {
				t.Errorf("the surplus is %v, and without a limit %v", got, h.Surplus(0))
			}
		})
	}
}
