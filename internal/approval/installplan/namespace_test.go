package installplan

import (
	"testing"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/approval"
)

func TestWhichPlanIsCurrent(t *testing.T) {
	const waits, done = olm.InstallPlanPhaseRequiresApproval, olm.InstallPlanPhaseComplete
	plan := func(generation int, phase olm.InstallPlanPhase, csvs ...string) olm.InstallPlan {
		p := olm.InstallPlan{Spec: olm.InstallPlanSpec{Generation: generation, ClusterServiceVersionNames: csvs}}
		p.Status.Phase = phase
		for _, csv := range csvs {
			p.Status.Plan = append(p.Status.Plan, &olm.Step{Resolving: csv, Status: olm.StepStatusUnknown})
		}
		return p
	}
	approved, stepless, failedForOther := plan(2, waits, "v2"), plan(3, waits, "v2"), plan(2, olm.InstallPlanPhaseFailed, "v2", "other")
	approved.Spec.Approved, stepless.Status.Plan, failedForOther.Status.Plan[0].Status = true, nil, olm.StepStatusCreated
	type plans = []olm.InstallPlan
	for _, test := range []struct {
		name               string
		installed, current string
		plans              plans
		generation         int
		state              approval.State
	}{
		{"unresolved", "", "", plans{plan(1, waits, "v1")}, 0, approval.StateNone},
		{"only another's plan", "", "v1", plans{plan(1, waits, "other")}, 0, approval.StateNone},
		{"upgrade", "v1", "v2", plans{plan(1, done, "v1"), plan(2, waits, "v2")}, 2, approval.StateWaiting},
		{"no generations", "v1", "v2", plans{plan(0, done, "v1"), plan(0, waits, "v2")}, 0, approval.StateWaiting},
		{"superseded by a shared plan", "v1", "v2", plans{plan(3, waits, "v2", "other"), plan(2, waits, "v2")}, 3, approval.StateWaiting},
		{"a started plan wins", "v1", "v2", plans{plan(3, waits, "v2"), plan(2, olm.InstallPlanPhaseInstalling, "v2")}, 2, approval.StateInstalling},
		{"a complete plan wins", "v2", "v2", plans{plan(3, waits, "v2"), plan(2, done, "v2")}, 2, approval.StateIdle},
		{"but not one from an earlier installation", "", "v1", plans{plan(1, done, "v1"), plan(2, waits, "v1")}, 2, approval.StateWaiting},
		{"already installed", "v2", "v2", plans{plan(2, waits, "v2")}, 2, approval.StateIdle},
		{"left over for the installed CSV", "v1", "v2", plans{plan(1, waits, "v1")}, 1, approval.StateIdle},
		{"approved", "v1", "v2", plans{approved}, 2, approval.StateApproved},
		{"no status yet", "v1", "v2", plans{plan(2, waits, "v2"), plan(3, "", "v2")}, 3, approval.StateIdle},
		{"no steps yet", "v1", "v2", plans{stepless}, 3, approval.StateIdle},
		{"failed", "v2", "v2", plans{plan(2, olm.InstallPlanPhaseFailed, "v2", "other")}, 2, approval.StateFailed},
		{"failed for another operator", "v2", "v2", plans{failedForOther}, 2, approval.StateIdle},
	} {
		t.Run(test.name, func(t *testing.T) {
			n := Namespace{Plans: test.plans, CSVs: []olm.ClusterServiceVersion{{ObjectMeta: metav1.ObjectMeta{Name: test.installed}}}}
			got, state := n.Plan(&olm.Subscription{Status: olm.SubscriptionStatus{InstalledCSV: test.installed, CurrentCSV: test.current}})
			generation := 0
			if got != nil {
				generation = got.Spec.Generation
			}
			if generation != test.generation || state != test.state {
				t.Errorf("got plan %d %q, want %d %q", generation, state, test.generation, test.state)
			}
		})
	}
}

func TestDependencies(t *testing.T) {
	const api = `{"group": "example.com", "version": "v1", "kind": "Gadget"}`
	var gadget properties
	gadget.add(`{"properties": [{"type": "olm.package", "value": {"packageName": "gadget", "version": "1.0.0"}}, {"type": "olm.gvk", "value": ` + api + `}]}`)
	for property, want := range map[string]bool{
		`"olm.package.required", "value": {"packageName": "gadget", "versionRange": ">0.1.0"}`: true,
		`"olm.package.required", "value": {"packageName": "other"}`:                            false,
		`"olm.gvk.required", "value": ` + api:                                                  true,
		`"olm.gvk", "value": ` + api:                                                           false,
		`"olm.constraint", "value": {"package": {"packageName": "gadget"}}`:                    true,
		`"olm.constraint", "value": {"any": {"constraints": [{"gvk": ` + api + `}]}}`:          true,
		`"olm.constraint", "value": {"not": {"constraints": [{"gvk": ` + api + `}]}}`:          false,
		`"olm.package.required", "value": "gadget"`:                                            false,
	} {
		var widget properties
		widget.add(`{"properties": [{"type": ` + property + `}]}`)
		if got := widget.dependsOn(gadget); got != want {
			t.Errorf("%s: got %v", property, got)
		}
	}
}
