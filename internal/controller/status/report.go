// Package status turns the result of one reconciliation into a policy's status and Events. It makes no requests. Start
// with Report.Status.
package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
)

const (
	maxMessage = 4096
	maxHistory = 10
)

// Report is the result of one reconciliation of a policy.
type Report struct {
	Policy *policy.Policy
	driver.Observation
	Decision approval.Decision
	// Decided is the time at which the decision was made.
	Decided time.Time
	// Overlap lists the policies that enforce the same operator.
	Overlap []string

	// Invalid is the policy's validation error. If it is set, the Observation is empty.
	Invalid error
	// Err is an error that the controller ran into.
	Err error
	// Unobserved is true if Err occurred before the driver had finished observing the cluster.
	Unobserved bool
	// Retrying keeps the previous error in the status until the action that caused it has been tried again.
	Retrying bool
}

// Replace replaces the report's conditions of the same types, and appends conditions of new types.
func (r *Report) Replace(conditions ...driver.Condition) {
	r.Conditions = slices.Clone(r.Conditions)
	for _, c := range conditions {
		if i := indexOf(r.Conditions, c.Type); i >= 0 {
			r.Conditions[i] = c
		} else {
			r.Conditions = append(r.Conditions, c)
		}
	}
}

func indexOf(conditions []driver.Condition, conditionType string) int {
	return slices.IndexFunc(conditions, func(c driver.Condition) bool { return c.Type == conditionType })
}

// Status returns the policy's new status. It equals the current status if the report has nothing new.
func (r Report) Status(now time.Time) v1alpha1.OperatorPolicyStatus {
	last := r.Policy.Status
	conditions := r.conditions()
	compliant := overall(conditions)
	next := v1alpha1.OperatorPolicyStatus{
		Compliant:                    v1alpha1.Compliance(compliant.Reason),
		ObservedGeneration:           r.Policy.Object.GetGeneration(),
		ResolvedSubscriptionLabel:    cmp.Or(r.Policy.Label(), last.ResolvedSubscriptionLabel),
		OverlappingPolicies:          r.Overlap,
		Installed:                    r.Installed,
		Failed:                       r.Failed,
		Pending:                      r.pending(),
		SubscriptionInterventionTime: r.Intervention,
		RelatedObjects:               relatedObjects(conditions, last.RelatedObjects),
		History:                      last.History,
	}
	if r.Invalid != nil || r.Unobserved {
		next.Installed, next.Failed, next.RelatedObjects = last.Installed, last.Failed, last.RelatedObjects
	}
	if r.Unobserved {
		next.Pending = last.Pending
	}
	next.Offered = r.offered(next)
	for _, c := range append(conditions, compliant) {
		next.Conditions = append(next.Conditions, stamp(c, last.Conditions, next.ObservedGeneration, now))
	}
	slices.SortFunc(next.Conditions, func(a, b metav1.Condition) int { return cmp.Compare(a.Type, b.Type) })
	next.Reason, next.Summary = r.summary(next, conditions)
	if len(last.History) == 0 || last.History[0].Message != compliant.Message {
		entry := v1alpha1.HistoryEntry{LastTimestamp: metav1.NewMicroTime(now), Message: compliant.Message}
		next.History = append([]v1alpha1.HistoryEntry{entry}, last.History[:min(len(last.History), maxHistory-1)]...)
	}
	return next
}

// stamp converts a condition to the API type and sets its transition time. As in OCM, a new reason or message counts
// as a transition.
func stamp(c driver.Condition, last []metav1.Condition, generation int64, now time.Time) metav1.Condition {
	stamped := metav1.Condition{
		Type: c.Type, Status: c.Status(), Reason: c.Reason, Message: cut(c.Message, maxMessage),
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
	}
	if old := meta.FindStatusCondition(last, c.Type); old != nil && old.Status == stamped.Status &&
		old.Reason == stamped.Reason && old.Message == stamped.Message {
		stamped.LastTransitionTime = old.LastTransitionTime
	}
	return stamped
}

// relatedObjects returns status.relatedObjects. An object stays marked as created by the policy while it keeps its
// UID.
func relatedObjects(conditions []driver.Condition, last []v1alpha1.RelatedObject) []v1alpha1.RelatedObject {
	var related []v1alpha1.RelatedObject
	for _, c := range conditions {
		for _, o := range c.Objects {
			o = *o.DeepCopy()
			o.Reason = cut(o.Reason, maxMessage)
			if o.Properties != nil && slices.ContainsFunc(last, func(old v1alpha1.RelatedObject) bool {
				return old.Properties != nil && old.Properties.UID == o.Properties.UID && old.Properties.CreatedByPolicy
			}) {
				o.Properties.CreatedByPolicy = true
			}
			related = append(related, o)
		}
	}
	slices.SortStableFunc(related, func(a, b v1alpha1.RelatedObject) int {
		return cmp.Or(cmp.Compare(a.Object.Kind, b.Object.Kind), cmp.Compare(a.Object.Metadata.Name, b.Object.Metadata.Name))
	})
	return related
}

// cut truncates text to at most limit bytes of valid UTF-8, so that the API server stores it unchanged.
func cut(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
