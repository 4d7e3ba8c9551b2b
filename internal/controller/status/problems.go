package status

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// These are the reasons of a Problem. Each is also the reason of an Event, and may be a policy's status.reason.
const (
	InvalidPolicy      = "InvalidPolicy"
	UpgradeFailed      = "UpgradeFailed"
	CatalogUnavailable = "CatalogUnavailable"
)

// Problem is something other than a waiting upgrade that keeps a policy from upgrading its operator.
type Problem struct {
	Reason string
	// CSV is the CSV that failed, for UpgradeFailed.
	CSV string
	// Message says what is wrong.
	Message string
}

// Problems returns the problems that a policy's status records, the most urgent first. The summary, the Events, the
// metrics and opgrade pending all use it, so that they agree.
func Problems(s v1alpha1.OperatorPolicyStatus) (problems []Problem) {
	// As in OCM, ValidPolicySpec is also False for a namespace that the policy has yet to create. Only an invalid
	// policy has that reason in its other conditions too.
	if hasReason(s, driver.InstallPlan, driver.InvalidPolicySpec) {
		message := "the policy is invalid: " + messageOf(s, driver.ValidPolicySpec)
		problems = append(problems, Problem{Reason: InvalidPolicy, Message: message})
	}
	if s.Failed != nil {
		problems = append(problems, Problem{
			Reason: UpgradeFailed, CSV: s.Failed.CSV, Message: s.Failed.CSV + " failed: " + s.Failed.Message,
		})
	}
	if hasReason(s, driver.CatalogUnhealthy, driver.CatalogNotFound, driver.CatalogUnusable) {
		problems = append(problems, Problem{Reason: CatalogUnavailable, Message: messageOf(s, driver.CatalogUnhealthy)})
	}
	return problems
}

// Remedy says what a person can do about the problem of a policy.
func (problem Problem) Remedy(p *policy.Policy) string {
	byOLM := p.Spec.Catalog == nil
	switch {
	case problem.Reason == InvalidPolicy:
		return "correct the policy"
	case problem.Reason == CatalogUnavailable && byOLM:
		return "check the CatalogSource and its pod"
	case problem.Reason == CatalogUnavailable:
		return "check spec.catalog, its server, and the name and channel in spec.subscription"
	case byOLM:
		return "OLM rolls nothing back, so fix the cause that the InstallPlan or the CSV shows"
	}
	return fmt.Sprintf("see `opgrade history %s`, and change the policy or the catalog to try again", p.Package())
}

func hasReason(s v1alpha1.OperatorPolicyStatus, conditionType string, reasons ...string) bool {
	c := meta.FindStatusCondition(s.Conditions, conditionType)
	return c != nil && slices.Contains(reasons, c.Reason)
}
