// Package inventory finds the operators on a cluster, whichever tool installed them.
// Start reading at Operators, which works from the cluster's CRDs to the Deployments that serve them.
package inventory

import "opgrade.dev/opgrade/internal/release/history"

// Overview is every operator on a cluster.
type Overview struct {
	Installations []history.InstallationStatus `json:"installations"`
	// Operators are the operators that opgrade did not install.
	Operators []Operator `json:"operators"`
	// Damaged are the installations whose status could not be determined.
	Damaged []Damage `json:"damaged,omitempty"`
	// Warnings say what else could not be read.
	Warnings []string `json:"warnings,omitempty"`
}

// Damage is the error that prevents an installation from being shown.
type Damage struct {
	Installation string `json:"installation"`
	Error        string `json:"error"`
}

// Operator is an operator that has no revisions, and that was found through its CRDs.
type Operator struct {
	// Name is the name under which the operator was installed, or else its API group.
	Name string `json:"name"`
	// Namespace is the namespace of the operator's Helm release or Flux object, whose name is unique only there.
	Namespace string `json:"namespace,omitempty"`
	// Installer is a tool such as Helm, OLM or kubectl. It is empty if unknown.
	Installer string `json:"installer"`
	// Version is empty if unknown.
	Version string `json:"version"`
	// Instances is the total over all CRDs. It is nil if the instances of any CRD could not be counted.
	Instances *int         `json:"instances"`
	CRDs      []Definition `json:"crds"`
}

// Definition is one of an Operator's CRDs.
type Definition struct {
	Name string `json:"name"`
	// Instances is nil if the instances could not be counted.
	Instances *int `json:"instances"`
	// OldStoredVersions are API versions in which instances may still be stored, although new writes use another.
	OldStoredVersions []string `json:"oldStoredVersions,omitempty"`
}
