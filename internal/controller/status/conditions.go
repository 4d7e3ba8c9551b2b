package status

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// conditions returns every condition except Compliant, in the order in which Compliant's message lists them.
func (r Report) conditions() []driver.Condition {
	if r.Invalid != nil {
		return invalid(r.Invalid)
	}
	conditions := slices.Clone(r.Conditions)
	if !r.Unobserved {
		at := indexOf(conditions, driver.ClusterServiceVersion)
		if at < 0 {
			at = len(conditions)
		}
		conditions = slices.Insert(conditions, at, r.plan())
	}
	if indexOf(conditions, driver.ValidPolicySpec) < 0 {
		conditions = slices.Insert(conditions, 0, driver.Valid())
	}
	failure := driver.Condition{Type: driver.Reconciled, Verdict: driver.Bad, Reason: "Error"}
	if last := meta.FindStatusCondition(r.Policy.Status.Conditions, driver.Reconciled); last != nil && r.Retrying {
		failure.Message = last.Message
	}
	if r.Err != nil {
		failure.Message = r.Err.Error()
	}
	if failure.Message != "" {
		conditions = append(conditions, failure)
	}
	return conditions
}

// invalid returns the conditions of a policy that failed validation.
func invalid(err error) []driver.Condition {
	const message = "nothing is checked while the policy is invalid"
	conditions := []driver.Condition{
		{Type: driver.ValidPolicySpec, Verdict: driver.Bad, Reason: driver.InvalidPolicySpec, Message: err.Error()},
		{Type: driver.ClusterServiceVersion, Verdict: driver.Bad, Reason: "RelevantCSVNotFound", Message: message, Advisory: true},
	}
	for _, unknown := range []string{driver.OperatorGroup, driver.Subscription, driver.InstallPlan, driver.CatalogUnhealthy} {
		conditions = append(conditions, driver.Condition{Type: unknown, Reason: driver.InvalidPolicySpec, Message: message, Advisory: true})
	}
	return conditions
}

// plan converts the approval decision to the InstallPlanCompliant condition, with the reasons that OCM uses.
func (r Report) plan() driver.Condition {
	c := driver.Condition{Type: driver.InstallPlan, Verdict: driver.Good, Message: r.message()}
	switch r.Decision.Reason {
	case approval.NotApplicable:
		c.Reason = "InstallPlanNotApplicable"
	case approval.NoPlan:
		c.Reason = "NoInstallPlansFound"
	case approval.NothingToApprove:
		c.Reason = "NoInstallPlansRequiringApproval"
	case approval.AlreadyApproved:
		c.Reason = "InstallPlanApproved"
	case approval.Installing:
		c.Reason, c.Verdict = "InstallPlansInstalling", driver.Bad
	case approval.Failed:
		c.Reason, c.Verdict = "InstallPlanFailed", driver.Bad
	default:
		c.Reason, c.Verdict = "InstallPlanRequiresApproval", driver.BadIf(r.Policy.Spec.ComplianceConfig.UpgradesAvailable)
	}
	if r.Offer.Plan != nil {
		c = c.About(*r.Offer.Plan)
	}
	return c
}

func (r Report) message() string {
	message := r.Decision.Message
	if r.Decision.Approve() {
		message = "the policy allows " + r.Offer.Hop.To + ", which is being installed"
	}
	if r.Decision.NeedsApproval {
		message += "; " + r.approveCommand()
	}
	if r.Offer.Note != "" {
		message += "; " + r.Offer.Note
	}
	return message
}

// overall returns the Compliant condition.
func overall(conditions []driver.Condition) driver.Condition {
	summary := driver.Condition{Type: driver.Compliant, Verdict: driver.Good, Reason: string(v1alpha1.Compliant)}
	var messages []string
	for _, c := range conditions {
		if c.Advisory {
			continue
		}
		messages = append(messages, c.Message)
		if c.Verdict != driver.Good {
			summary.Verdict, summary.Reason = driver.Bad, string(v1alpha1.NonCompliant)
		}
	}
	summary.Message = cut(summary.Reason+"; "+strings.Join(messages, ", "), maxMessage)
	return summary
}
