package approval

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
)

// State is how far an offer has got.
type State string

// The states of an offer.
const (
	// StateNone means that there is no plan at all.
	StateNone State = ""
	// StateIdle means that nothing needs approval: the plan is complete, or is not yet fully written.
	StateIdle State = "idle"
	// StateWaiting means that the plan needs approval.
	StateWaiting State = "waiting"
	// StateSuperseded means that the plan waits, but holds a CSV that is no longer its operator's next.
	StateSuperseded State = "superseded"
	// StateApproved means that the plan has its approval and has not started.
	StateApproved State = "approved"
	// StateInstalling means that the plan is being carried out.
	StateInstalling State = "installing"
	// StateFailed means that the plan was carried out, and failed for this operator.
	StateFailed State = "failed"
)

// Offer is what one operator could be upgraded to next.
type Offer struct {
	State State
	// Hop is the operator's own.
	Hop Hop
	// Others are the hops of other operators in the same plan. They are approved with it or not at all.
	Others []Hop
}

// Hop is one operator's step from one CSV to the next.
type Hop struct {
	Package string
	// From is the installed CSV. It is empty for a first install.
	From string
	To   string
	// Version is that of To, or empty if unknown.
	Version string
	// Unsettled says that From has not succeeded.
	Unsettled bool
	// RolledBack says that a person has gone back from To or a later version, so that only a person may return to it.
	RolledBack bool
	// Requires names the CSVs in the same plan that To depends on.
	Requires []string
	// Findings have the severities that the checks gave them.
	Findings []check.Finding

	// Rules are those of the operator's enforced policy, if it has one: a policy that only informs has no
	// say in another's plan. Decide does not read them from the offer's own hop.
	Rules *Rules
	// Automatic says that the operator's Subscription asks for no approval.
	Automatic bool
}

// Hops returns the offer's own hop, and then the others.
func (o Offer) Hops() []Hop { return append([]Hop{o.Hop}, o.Others...) }

// Wanted returns the CSVs that a policy or an Automatic Subscription speaks for, and all that those depend on.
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
