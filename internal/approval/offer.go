package approval

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
)

// State is the progress of an offer. In the descriptions below, "the plan" is OLM's InstallPlan or, without OLM,
// opgrade's own plan.
type State string

// These are the states of an offer.
const (
	// StateNone means that there is no plan at all.
	StateNone State = ""
	// StateIdle means that nothing needs approval: the plan is complete, or is not yet fully written.
	StateIdle State = "idle"
	// StateWaiting means that the plan needs approval.
	StateWaiting State = "waiting"
	// StateSuperseded means that the plan needs approval, but contains a CSV that is no longer the next version of its
	// operator.
	StateSuperseded State = "superseded"
	// StateApproved means that the plan is approved and has not started.
	StateApproved State = "approved"
	// StateInstalling means that the plan is being carried out.
	StateInstalling State = "installing"
	// StateFailed means that the plan was carried out, and failed for this operator.
	StateFailed State = "failed"
)

// Offer is the next upgrade, or the first install, that is available for one operator.
type Offer struct {
	State State
	// Hop is the upgrade of the operator that the offer is for.
	Hop Hop
	// Others are the upgrades of other operators in the same plan. A plan can only be approved as a whole.
	Others []Hop
}

// Hop is one operator's upgrade from one ClusterServiceVersion (CSV) to the next.
type Hop struct {
	Package string
	// From is the installed CSV. It is empty for a first install.
	From string
	// FromVersion is the semantic version of From. It is empty if unknown.
	FromVersion string
	To          string
	// Version is the semantic version of To. It is empty if unknown.
	Version string
	// Unsettled is true if the installed CSV has not reached the Succeeded phase.
	Unsettled bool
	// RolledBack is true if a person rolled back from To or from a later version. Only a person may then approve To.
	RolledBack bool
	// Requires names the CSVs in the same plan that To depends on.
	Requires []string
	// Findings are the results of the checks, before any policy has changed their severities.
	Findings []check.Finding

	// Rules come from the operator's enforced policy, and are nil if it has none. A policy in inform mode has no
	// effect on another operator's plan. For the offer's own hop, Decide uses its rules argument instead.
	Rules *Rules
	// Automatic is true if the operator's Subscription has installPlanApproval: Automatic.
	Automatic bool
}

// Hops returns the offer's own hop, followed by the other hops in the plan.
func (o Offer) Hops() []Hop { return append([]Hop{o.Hop}, o.Others...) }

// Wanted returns the CSVs that are covered by a policy or an Automatic Subscription, and all their dependencies.
func (o Offer) Wanted() map[string]bool {
	hops := o.Hops()
	wanted := map[string]bool{}
	var want func(Hop)
	want = func(hop Hop) {
		wanted[hop.To] = true
		for _, other := range hops {
			if !wanted[other.To] && slices.Contains(hop.Requires, other.To) {
				want(other)
			}
		}
	}
	for _, hop := range hops {
		if hop.Rules != nil || hop.Automatic {
			want(hop)
		}
	}
	return wanted
}
