package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
)

// These limits keep a policy's status small, however large the upgrade is.
const (
	maxFindings = 20
	maxObjects  = 10
	maxDetails  = 20
	maxLine     = 1024
)

func (r Report) pending() *v1alpha1.PendingUpgrade {
	if !r.Decision.Pending {
		return nil
	}
	pending := &v1alpha1.PendingUpgrade{
		CSV: r.Offer.Hop.To, Version: r.Offer.Hop.Version, Digest: r.Offer.Digest, ChannelHead: r.Offer.ChannelHead,
		Reason: string(r.Decision.Reason), Message: cut(r.message(), maxMessage),
	}
	if r.Offer.Plan != nil {
		pending.InstallPlan = r.Offer.Plan.Object.Metadata.Name
	}
	if !r.Decision.NextWindow.IsZero() {
		pending.NextWindow = new(metav1.NewTime(r.Decision.NextWindow))
	}
	for _, f := range first(r.Decision.Findings, maxFindings) {
		pending.Findings = append(pending.Findings, finding(f))
	}
	return pending
}

func finding(f check.Finding) v1alpha1.Finding {
	shown := v1alpha1.Finding{
		ID: f.ID, Check: string(f.Check), Severity: string(f.Severity), Path: f.Path, Count: int32(f.Count),
		Message: cut(f.Message, maxLine), Fix: cut(f.Fix, maxLine),
	}
	for _, id := range first(f.Objects, maxObjects) {
		shown.Objects = append(shown.Objects, v1alpha1.ObjectID(id))
	}
	for _, detail := range first(f.Details, maxDetails) {
		shown.Details = append(shown.Details, cut(detail, maxLine))
	}
	return shown
}

func first[T any](all []T, limit int) []T { return all[:min(len(all), limit)] }
