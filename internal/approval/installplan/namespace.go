package installplan

import (
	"cmp"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/approval"
)

// Namespace holds OLM's objects in one namespace, as the Decode functions return them. The objects may be shared with
// a cache and must not be modified.
type Namespace struct {
	Name          string
	Subscriptions []olm.Subscription
	Plans         []olm.InstallPlan
	// CSVs excludes the copies that OLM makes of CSVs from other namespaces.
	CSVs []olm.ClusterServiceVersion
}

// Subscription returns the package's Subscription, or nil. If there are several, it prefers the one named after the
// package, and then the first by name.
func (n Namespace) Subscription(pkg string) *olm.Subscription {
	var found *olm.Subscription
	for i := range n.Subscriptions {
		sub := &n.Subscriptions[i]
		switch {
		case sub.Spec == nil || sub.Spec.Package != pkg:
		case sub.Name == pkg:
			return sub
		case found == nil || sub.Name < found.Name:
			found = sub
		}
	}
	return found
}

// CSV returns the CSV of that name, or nil.
func (n Namespace) CSV(name string) *olm.ClusterServiceVersion {
	if i := slices.IndexFunc(n.CSVs, func(csv olm.ClusterServiceVersion) bool { return csv.Name == name }); i >= 0 {
		return &n.CSVs[i]
	}
	return nil
}

// Plan returns a Subscription's current InstallPlan, or nil, and the state of that InstallPlan. It ignores
// status.installPlanRef, which can keep pointing to a superseded InstallPlan.
func (n Namespace) Plan(sub *olm.Subscription) (*olm.InstallPlan, approval.State) {
	current := sub.Status.CurrentCSV
	var newest *olm.InstallPlan
	for i := range n.Plans {
		plan := &n.Plans[i]
		// A Complete InstallPlan whose CSV no longer exists is left over from an earlier installation.
		started := plan.Status.Phase == olm.InstallPlanPhaseInstalling ||
			plan.Status.Phase == olm.InstallPlanPhaseComplete && n.CSV(current) != nil
		switch {
		case holds(plan, current) && started:
			return plan, state(plan, sub)
		case !holds(plan, current) && !holds(plan, sub.Status.InstalledCSV):
		case newest == nil || compareAge(plan, newest, current) > 0:
			newest = plan
		}
	}
	if newest == nil {
		return nil, approval.StateNone
	}
	return newest, state(newest, sub)
}

func holds(plan *olm.InstallPlan, csv string) bool {
	return csv != "" && slices.Contains(plan.Spec.ClusterServiceVersionNames, csv)
}

// compareAge returns a positive number if a is newer than b. It needs several criteria, because spec.generation is
// optional and creation times are only accurate to a second.
func compareAge(a, b *olm.InstallPlan, current string) int {
	hop := func(plan *olm.InstallPlan) int {
		if holds(plan, current) {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(a.Spec.Generation, b.Spec.Generation),
		cmp.Compare(hop(a), hop(b)),
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Name, b.Name),
	)
}

// state returns the state of an InstallPlan from the point of view of one Subscription.
func state(plan *olm.InstallPlan, sub *olm.Subscription) approval.State {
	current := sub.Status.CurrentCSV
	switch phase := plan.Status.Phase; {
	case phase == olm.InstallPlanPhaseInstalling:
		return approval.StateInstalling
	case phase == olm.InstallPlanPhaseFailed && failedFor(plan, current):
		return approval.StateFailed
	case phase != olm.InstallPlanPhaseRequiresApproval || current == sub.Status.InstalledCSV || !holds(plan, current):
		return approval.StateIdle
	case plan.Spec.Approved:
		return approval.StateApproved
	case len(plan.Status.Plan) == 0:
		// OLM adds the steps after it creates the InstallPlan. Approving in between makes OLM create a second one:
		// https://github.com/red-hat-storage/odf-operator/pull/724.
		return approval.StateIdle
	}
	return approval.StateWaiting
}

// failedFor reports whether a failed InstallPlan failed for this CSV, and not only for another CSV that it contains.
func failedFor(plan *olm.InstallPlan, csv string) bool {
	return len(plan.Spec.ClusterServiceVersionNames) == 1 || slices.ContainsFunc(plan.Status.Plan, func(step *olm.Step) bool {
		return step != nil && step.Resolving == csv && step.Status != olm.StepStatusCreated && step.Status != olm.StepStatusPresent
	})
}
