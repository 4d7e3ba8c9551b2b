package status

import (
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// Events returns the Events for the change from the status before to the policy's current status. The caller sets
// their names and timestamps.
func Events(p *policy.Policy, before v1alpha1.OperatorPolicyStatus) []corev1.Event {
	after := p.Status
	changed := func(conditionType string) bool {
		return messageOf(before, conditionType) != messageOf(after, conditionType)
	}
	var events []corev1.Event
	if len(p.Object.GetOwnerReferences()) > 0 && (changed(driver.Compliant) || before.Compliant == "") {
		events = append(events, compliance(p))
	}
	if Held(after) && p.Rules.Enforce && changed(driver.InstallPlan) {
		events = append(events, event(p, corev1.EventTypeWarning, "UpgradeHeld", after.Pending.Message))
	}
	known := Problems(before)
	for _, problem := range Problems(after) {
		// The text of a network error can change with every attempt, so a new message alone is not a new problem.
		same := func(old Problem) bool { return old.Reason == problem.Reason && old.CSV == problem.CSV }
		edited := problem.Reason == InvalidPolicy && before.ObservedGeneration != after.ObservedGeneration
		if edited || !slices.ContainsFunc(known, same) {
			events = append(events, event(p, corev1.EventTypeWarning, problem.Reason, problem.Message))
		}
	}
	return events
}

// Approval returns the Event for an approval. It includes any warnings, because they leave the policy's status once
// the upgrade is no longer pending.
func Approval(r Report) corev1.Event {
	if warnings := approval.Summarize(r.Decision.Findings, check.Warn); warnings != "" {
		return event(r.Policy, corev1.EventTypeWarning, "UpgradeApproved", r.Decision.Message+", with warnings: "+warnings)
	}
	return event(r.Policy, corev1.EventTypeNormal, "UpgradeApproved", r.Decision.Message)
}

// compliance returns the Event from which OCM's status sync reads a policy's compliance. Its fields must be exactly
// those that OCM's own controller sets.
func compliance(p *policy.Policy) corev1.Event {
	eventType := corev1.EventTypeWarning
	if p.Status.Compliant == v1alpha1.Compliant {
		eventType = corev1.EventTypeNormal
	}
	namespace, owner := p.Object.GetNamespace(), p.Object.GetOwnerReferences()[0]
	e := event(p, eventType, "policy: "+namespace+"/"+p.Key.Name, messageOf(p.Status, driver.Compliant))
	e.Related = new(e.InvolvedObject)
	e.InvolvedObject = corev1.ObjectReference{
		APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: namespace, Name: owner.Name, UID: owner.UID,
	}
	e.Action = "ComplianceStateUpdate"
	e.Source.Component = "configuration-policy-controller"
	e.ReportingController = e.Source.Component
	return e
}

func event(p *policy.Policy, eventType, reason, message string) corev1.Event {
	o := p.Object
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	return corev1.Event{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(),
		},
		Type: eventType, Reason: reason, Message: cut(strings.Map(printable, message), maxMessage),
		Source: corev1.EventSource{Component: kube.Manager}, ReportingController: kube.Manager,
	}
}

func messageOf(status v1alpha1.OperatorPolicyStatus, conditionType string) string {
	if c := meta.FindStatusCondition(status.Conditions, conditionType); c != nil {
		return c.Message
	}
	return ""
}
