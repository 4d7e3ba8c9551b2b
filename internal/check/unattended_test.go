package check_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestWhichUncheckedWarningsHoldAPolicy(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		skipped, denied check.Name
		holds           bool
	}{
		{skipped: check.RefusedPods, denied: check.Unchecked},
		{skipped: check.RetiredField, denied: check.Unchecked},
		{skipped: check.RetiredField, denied: check.RetiredField, holds: true},
		{skipped: check.Permissions, denied: check.Unchecked, holds: true},
	} {
		warning := check.Finding{
			ID: check.NewID(check.Unchecked, string(test.skipped)), Check: check.Unchecked, Severity: check.Warn,
		}
		weighed := check.Overrides{Deny: []string{string(test.denied)}}.ApplyUnattended([]check.Finding{warning})
		if got := check.Blocked(weighed); got != test.holds {
			t.Errorf("%s with %s denied: holds is %t, want %t", warning.ID, test.denied, got, test.holds)
		}
	}
}
