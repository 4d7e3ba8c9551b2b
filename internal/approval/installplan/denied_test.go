package installplan_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/check"
)

func TestADeniedCheckThatCannotRunUnderOLMBlocks(t *testing.T) {
	t.Parallel()
	for name, want := range map[check.Name]bool{
		check.StateMismatch: true, check.Conflict: true, check.Rejected: true, check.Downgrade: false,
		check.Permissions: false, check.DataLoss: false, check.Requirements: false,
	} {
		overrides := check.Overrides{Deny: []string{string(name)}}
		if got := check.Blocked(overrides.Apply(installplan.NotRun(overrides))); got != want {
			t.Errorf("denying %s: blocked = %t, want %t", name, got, want)
		}
	}
}
