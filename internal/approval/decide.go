package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/check"
)

// Decide decides whether to approve an offer under the rules of its operator's policy.
func Decide(rules Rules, offer Offer, now time.Time) Decision {
	to := offer.Hop.To
	switch {
	case rules.Invalid:
		return Decision{Reason: InvalidPolicy, Message: "nothing is approved while the policy is invalid"}
	case rules.MustNotHave:
		return Decision{Reason: NotApplicable, Message: "a mustnothave policy approves nothing"}
	case offer.State == StateNone:
		return Decision{Reason: NoPlan, Message: "there is no plan for the operator"}
	case offer.State == StateInstalling:
		return Decision{Reason: Installing, Message: to + " is being installed"}
	case offer.State == StateFailed:
		return Decision{Reason: Failed, Message: "the plan for " + to + " failed"}
	case offer.State == StateApproved:
		return Decision{Reason: AlreadyApproved, Message: to + " is approved"}
	case offer.State == StateIdle:
		return Decision{Reason: NothingToApprove, Message: "no upgrade is waiting"}
	}
	offer.Hop.Rules = &rules
	return decideWaiting(offer, now)
}

// decideWaiting decides whether to approve an upgrade that waits for approval. offer.Hop.Rules must not be nil.
func decideWaiting(offer Offer, now time.Time) Decision {
	own := offer.Hop
	d := Decision{Pending: true, NotBefore: notBefore(offer, now)}
	d.NextWindow = nextWindow(offer, cmp.Or(d.NotBefore, now))
	for _, hop := range offer.Hops() {
		d.Findings = append(d.Findings, hopFindings(offer, hop)...)
	}
	d.Findings = check.Overrides{}.Apply(d.Findings)

	switch {
	case !own.Rules.Enforce:
		d.Reason, d.Message = InformOnly, "the policy only informs"
	case offer.State == StateSuperseded:
		d.Reason, d.Message = Superseded, "its plan is out of date for another operator; "+
			"delete the InstallPlan, and OLM makes a new one"
	default:
		d.Reason, d.Message = refusal(offer, own, now)
	}
	if d.Reason == "" {
		if blockers := blockers(offer, now); len(blockers) > 0 {
			d.Reason, d.Message = SharedPlan, "its plan also holds "+strings.Join(blockers, ", and ")
		}
	}
	if d.Reason == "" {
		d.Reason, d.Message = Approved, own.To+" is approved"
		return d
	}
	return explain(d, offer)
}

// explain completes the message of a decision not to approve. It asks for an approval only if a person could give one
// now, and otherwise says what else is in the way.
func explain(d Decision, offer Offer) Decision {
	own, blocked := offer.Hop, check.Blocked(d.Findings)
	forPerson := slices.Contains([]Reason{ApprovalRequired, UpgradeTooLarge, RolledBack}, d.Reason)
	if d.NeedsApproval = forPerson && !blocked && !own.Unsettled; d.NeedsApproval {
		d.Message = own.To + " needs approval: " + d.Message
		return d
	}
	d.Message = own.To + " waits: " + d.Message
	if forPerson && own.Unsettled {
		d.Message += ", and " + own.From + " has not succeeded"
	}
	if d.Reason != Held && d.Reason != SharedPlan && blocked {
		d.Message += "; the checks would also hold it: " + Summarize(d.Findings, check.Block)
	}
	return d
}

// refusal returns the reason why one operator's upgrade (a hop) may not go ahead now, or an empty reason if it may. A
// hop without Rules has no limit on versions or times.
func refusal(offer Offer, hop Hop, now time.Time) (Reason, string) {
	var rules Rules
	if hop.Rules != nil {
		rules = *hop.Rules
	}
	upgrade := hop.From != ""
	findings := hopFindings(offer, hop)
	switch {
	case rules.Invalid:
		return InvalidPolicy, "the policy is invalid"
	case rules.MustNotHave:
		return NotApplicable, "the policy is mustnothave"
	case hop.RolledBack:
		return RolledBack, "it or a later version was rolled back by hand"
	case upgrade && rules.Manual:
		return ApprovalRequired, "upgradeApproval is None"
	case !rules.Allows(hop.To, hop.Version):
		return VersionNotAllowed, "it is not in the policy's versions"
	case upgrade && !rules.WithinLimit(hop.FromVersion, hop.Version):
		return UpgradeTooLarge, fmt.Sprintf("upgrades is %s, and it goes from %s to %s", rules.Upgrades,
			cmp.Or(hop.FromVersion, "an unknown version"), cmp.Or(hop.Version, "an unknown version"))
	case upgrade && hop.Unsettled:
		return PreviousNotSucceeded, hop.From + " has not succeeded"
	case check.Blocked(findings):
		return Held, "it is held by " + Summarize(findings, check.Block)
	case upgrade:
		return tooEarly(rules, hop.To, now)
	}
	return "", ""
}

// tooEarly returns the reason why an upgrade to the CSV must wait for a later time, or an empty reason if it need not.
func tooEarly(rules Rules, csv string, now time.Time) (Reason, string) {
	if end := rules.OldEnoughAt(csv, now); end.After(now) {
		return MinAgeNotReached, "it reaches the policy's minAge at " + end.Format(time.RFC3339)
	}
	if open, next := rules.Windows.Open(now); !open {
		return OutsideWindow, "the next window opens at " + next.Format(time.RFC3339)
	}
	return "", ""
}

// blockers describes each upgrade of another operator that is in the same InstallPlan and prevents its approval.
func blockers(offer Offer, now time.Time) []string {
	wanted := offer.Wanted()
	var blockers []string
	for _, hop := range offer.Others {
		_, why := refusal(offer, hop, now)
		switch {
		case why != "" && hop.Rules != nil:
			blockers = append(blockers, fmt.Sprintf("%s (policy %s: %s)", hop.To, hop.Rules.Policy, why))
		case why != "":
			blockers = append(blockers, fmt.Sprintf("%s (%s)", hop.To, why))
		case !wanted[hop.To]:
			blockers = append(blockers, hop.To+" (no policy, dependency or Automatic Subscription allows it)")
		}
	}
	return blockers
}

// hopFindings returns a hop's findings with the severities that apply to them. A hop without a policy is blocked if any
// policy in the plan would block it. Otherwise the most lenient policy could approve what a stricter one blocks.
func hopFindings(offer Offer, hop Hop) []check.Finding {
	if hop.Rules != nil {
		return hop.Rules.Weigh(hop.Findings)
	}
	for _, other := range offer.Hops() {
		if other.Rules == nil {
			continue
		}
		if findings := other.Rules.Weigh(hop.Findings); check.Blocked(findings) {
			return findings
		}
	}
	return offer.Hop.Rules.Weigh(hop.Findings)
}

// notBefore returns when every upgrade in the plan will have waited for its policy's minAge, or the zero time if they
// all have.
func notBefore(offer Offer, now time.Time) (last time.Time) {
	for _, hop := range offer.Hops() {
		if hop.Rules == nil || hop.From == "" {
			continue
		}
		if end := hop.Rules.OldEnoughAt(hop.To, now); end.After(now) && end.After(last) {
			last = end
		}
	}
	return last
}

// nextWindow returns the latest of the next openings of the maintenance windows that are closed at the given time. It
// returns the zero time if none is closed.
func nextWindow(offer Offer, at time.Time) (last time.Time) {
	for _, hop := range offer.Hops() {
		if hop.Rules == nil || hop.From == "" {
			continue
		}
		if _, next := hop.Rules.Windows.Open(at); next.After(last) {
			last = next
		}
	}
	return last
}
