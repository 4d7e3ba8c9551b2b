package schedule

import (
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

func TestRulesBeforeStorageKeepTheDigestOfRulesAfterIt(t *testing.T) {
	t.Parallel()
	draft := plan.NewDraft(plan.Input{Operation: plan.Upgrade})
	var steps, rulesLast []plan.Step
	for _, name := range []string{"a", "b"} {
		m := CRDMigration{
			CRD: kube.ID{Name: name}, Rewrite: &Rewrite{Preview: &preview.Preview{}},
			Storage: &check.StorageMigration{Target: "v1", Retired: &kube.Object{}},
		}
		steps = append(steps, m.lastSteps(draft)...)
		rulesLast = slices.Concat(rulesLast, m.storage().Steps(), []plan.Step{m.rewriteStep(nil)})
	}
	if steps[0].Kind != StepMigrate {
		t.Errorf("the first step is %q, want the migration", steps[0].Title)
	}
	digest := func(last []plan.Step) string {
		return draft.Finish(plan.Evidence{Schedule: plan.Schedule{Last: last}}).Digest
	}
	if got, want := digest(steps), digest(rulesLast); got != want {
		t.Errorf("the digest is %s, want %s", got, want)
	}
}
