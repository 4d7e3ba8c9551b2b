package status

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
)

// These limits keep a policy's status small, however large the upgrade is.
const (
	maxFindings = 20
	maxObjects  = 10
	maxDetails  = 20
	maxOffered  = 100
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
	if !r.Decision.NotBefore.IsZero() {
		pending.NotBefore = new(metav1.NewTime(r.Decision.NotBefore))
	}
	if !r.Decision.NextWindow.IsZero() {
		pending.NextWindow = new(metav1.NewTime(r.Decision.NextWindow))
	}
	for _, f := range first(r.Decision.Findings, maxFindings) {
		pending.Findings = append(pending.Findings, finding(f))
	}
	return pending
}

// Held reports whether a finding blocks the upgrade that a policy's status shows as waiting.
func Held(s v1alpha1.OperatorPolicyStatus) bool {
	blocks := func(f v1alpha1.Finding) bool { return f.Severity == string(check.Block) }
	return s.Pending != nil && slices.ContainsFunc(s.Pending.Findings, blocks)
}

// offered returns status.offered for the status next. A CSV keeps its time until the operator is upgraded, so that an
// unreachable catalog, an invalid policy or a recreated InstallPlan does not start its wait again.
func (r Report) offered(next v1alpha1.OperatorPolicyStatus) (offered []v1alpha1.OfferedCSV) {
	var names []string
	if r.Decision.Pending {
		names = append(names, r.Offer.Hop.To)
	}
	if r.Policy.Rules.MinAge > 0 {
		names = append(names, r.Newer...)
	}
	last := r.Policy.Status
	for _, earlier := range last.Offered {
		if next.Installed == last.Installed && earlier.CSV != next.Installed {
			names = append(names, earlier.CSV)
		}
	}
	for _, name := range names {
		listed := slices.ContainsFunc(offered, func(o v1alpha1.OfferedCSV) bool { return o.CSV == name })
		if !listed && len(offered) < maxOffered {
			seen := metav1.NewTime(r.Policy.Rules.FirstSeen(name, r.Decided))
			offered = append(offered, v1alpha1.OfferedCSV{CSV: name, FirstSeen: seen})
		}
	}
	return offered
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
