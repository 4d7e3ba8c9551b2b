package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/text"
)

// maxCause limits the part of a summary that says what is happening, so that the advice after it stays in sight.
// keptEnd is how much of that is left for the end of a longer cause, where an error has its outcome or its way out.
const maxCause, keptEnd = 240, 100

// headline is the most important thing that there is to say about a policy.
type headline struct{ reason, cause, advice string }

// summary returns status.reason and status.summary for the status next, which has the given conditions.
func (r Report) summary(next v1alpha1.OperatorPolicyStatus, conditions []driver.Condition) (reason, line string) {
	h := r.headline(next, conditions)
	if line = oneLine(h.cause); len(line) > maxCause {
		line = cut(line, maxCause-keptEnd) + "..." + strings.ToValidUTF8(line[len(line)-keptEnd:], "")
	}
	if h.advice != "" {
		line += "; " + oneLine(h.advice)
	}
	return h.reason, line
}

func (r Report) headline(next v1alpha1.OperatorPolicyStatus, conditions []driver.Condition) headline {
	problems, failure := Problems(next), indexOf(conditions, driver.Reconciled)
	installing := []approval.Reason{approval.Approved, approval.AlreadyApproved, approval.Installing}
	switch decision := r.Decision; {
	case failure >= 0:
		return headline{reason: "Error", cause: conditions[failure].Message, advice: "the controller tries again"}
	case slices.Contains(installing, decision.Reason):
		cause := r.Offer.Hop.To + " is being installed"
		return headline{reason: string(approval.Installing), cause: cause, advice: r.Offer.Note}
	case decision.Pending && next.Failed != nil && next.Failed.CSV != next.Installed:
		cause := next.Failed.CSV + " failed, and " + decision.Message
		return headline{reason: UpgradeFailed, cause: cause, advice: r.advice()}
	case len(problems) > 0:
		return headline{reason: problems[0].Reason, cause: problems[0].Message, advice: problems[0].Remedy(r.Policy)}
	case decision.Pending:
		return headline{reason: string(decision.Reason), cause: decision.Message, advice: r.advice()}
	}
	for _, c := range conditions {
		if c.Verdict != driver.Good && !c.Advisory {
			return r.mismatch(c)
		}
	}
	switch {
	case r.Policy.Rules.MustNotHave:
		return headline{reason: "NothingToRemove", cause: "nothing is left that the policy would remove"}
	case len(r.Newer) > 0:
		return headline{reason: "NotOffered", cause: fmt.Sprintf(
			"%s is installed; the channel has %s, but no upgrade to it is on offer", next.Installed, r.Newer[0])}
	}
	installed := cmp.Or(next.Installed, "the operator")
	return headline{reason: "UpToDate", cause: installed + " is installed, and no upgrade is on offer"}
}

// mismatch returns the headline for a condition that makes the policy NonCompliant.
func (r Report) mismatch(c driver.Condition) headline {
	h := headline{reason: c.Reason, cause: c.Message}
	switch {
	case len(r.Repairs) == 0:
	case r.Policy.Rules.Enforce:
		h.advice = "the controller is working on it"
	default:
		h.advice = enforce
	}
	return h
}

const enforce = "set remediationAction to enforce to change that"

// advice says what a person can do about the waiting upgrade. It is empty if the upgrade only needs time, or if the
// decision's message already says what to do.
func (r Report) advice() string {
	switch reason := r.Decision.Reason; {
	case r.Decision.NeedsApproval:
		return r.approveCommand()
	case reason == approval.InformOnly:
		return enforce
	case reason == approval.VersionNotAllowed:
		return "add it to spec.versions to upgrade"
	case check.Blocked(r.Decision.Findings) && r.Policy.Spec.Catalog != nil && r.Offer.Note != "":
		return r.Offer.Note // It says how to install or move the operators that this one is tied to.
	case check.Blocked(r.Decision.Findings):
		return "`opgrade pending` shows the findings and their fixes"
	case r.Offer.Hop.Unsettled && r.Policy.Spec.Catalog != nil:
		return "repair the operator or, if the upgrade is the repair, " + r.approveCommand()
	case r.Offer.Hop.Unsettled:
		return "find out why from the status of " + r.Offer.Hop.From
	}
	return ""
}

func (r Report) approveCommand() string {
	return fmt.Sprintf("run `opgrade approve %s/%s --to %s`",
		r.Policy.Namespace(), r.Policy.Package(), text.Shell(r.Offer.Hop.To))
}

// oneLine makes text from the cluster or a catalog safe to print in one cell of a table.
func oneLine(s string) string {
	return strings.Join(strings.Fields(text.ReplaceHidden(s, func(rune) string { return " " })), " ")
}
