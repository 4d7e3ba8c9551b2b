package history

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/plan"
)

// InstallationStatus describes how an installation's live objects compare with its last revision.
type InstallationStatus struct {
	Revision
	// Base is the last succeeded revision. It is set only if the last revision has not succeeded.
	Base *Revision `json:"base,omitempty"`
	// Running is the operator's version in the cluster, if that is known to differ from the revision's.
	Running string `json:"running,omitempty"`
	// Mismatched reports that the cluster holds another release than the recorded one.
	Mismatched bool `json:"mismatched,omitempty"`
	// Healthy reports that every workload is ready, that no certificate is missing, and that there is no mismatch.
	Healthy   bool        `json:"healthy"`
	Workloads []Workload  `json:"workloads,omitempty"`
	Edits     []plan.Edit `json:"edits"`
	Warnings  []string    `json:"warnings,omitempty"`
	// CertificateDue reports that a webhook certificate which opgrade issued has been deleted or expires soon.
	CertificateDue bool `json:"certificateDue,omitempty"`
}

// Ready reports whether all of the installation's workloads are ready, whichever release they belong to.
func (s InstallationStatus) Ready() bool {
	return !slices.ContainsFunc(s.Workloads, func(w Workload) bool { return !w.Ready })
}

// Workload is the health of one of an installation's objects.
type Workload struct {
	Object kube.ID `json:"object"`
	health.State
}
