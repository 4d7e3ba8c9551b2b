package plan

import (
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

func TestRulesBeforeStorageKeepTheDigestOfRulesAfterIt(t *testing.T) {
	t.Parallel()
	var steps, rulesLast []Step
	for _, name := range []string{"a", "b"} {
		course := CRDMigration{
			CRD: kube.ID{Name: name}, Rewrite: &Rewrite{Digest: name},
			Storage: &check.StorageMigration{Target: "v1", Retired: &kube.Object{}},
		}
		steps = append(steps, (&Draft{}).lateSteps(course)...)
		rulesLast = slices.Concat(rulesLast, course.storage().Steps(), rewriteSteps(course))
	}
	if steps[0].Kind != StepMigrate {
		t.Errorf("the first step is %q, want the migration", steps[0].Title)
	}
	if got, want := (&Plan{Steps: steps}).digest(nil), (&Plan{Steps: rulesLast}).digest(nil); got != want {
		t.Errorf("the digest is %s, want %s", got, want)
	}
}
