package check_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestDowngrade(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		in   check.Input
		want []string
	}{
		"a lower version":    {in: check.Input{From: "2.0.0", To: "1.9.0"}, want: []string{"block downgrade"}},
		"a higher version":   {in: check.Input{From: "1.9.0", To: "1.10.0"}},
		"an unknown version": {in: check.Input{To: "1.0.0"}},
		"a rollback":         {in: check.Input{Operation: check.Rollback, From: "2.0.0", To: "1.9.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			test.in.Offline = true
			result, err := check.Run(t.Context(), test.in, check.NewFiles(nil))
			if err != nil {
				t.Fatal(err)
			}
			expect.Equal(t, checktest.Brief(result.Findings), test.want)
		})
	}
}
