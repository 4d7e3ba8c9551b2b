// Package inventory finds the operators on a cluster, whichever tool installed them.
package inventory

import "opgrade.dev/opgrade/internal/release/history"

// Overview is every operator on a cluster.
type Overview struct {
	Installations []history.InstallationStatus `json:"installations"`
	// Operators are those that opgrade did not install.
	Operators []Operator `json:"operators"`
	// Damaged are the installations whose standing could not be found.
	Damaged []Damage `json:"damaged,omitempty"`
	// Warnings say what else could not be read.
	Warnings []string `json:"warnings,omitempty"`
}

// Damage is why an installation cannot be shown.
type Damage struct {
	Installation string `json:"installation"`
	Error        string `json:"error"`
}

// Operator is an operator without revisions, as its CRDs show it.
type Operator struct {
	// Name is its installer's name for it, or else its API group.
	Name string `json:"name"`
	// Namespace is that of its Helm release or Flux object, whose name is unique only there.
	Namespace string `json:"namespace,omitempty"`
	// Installer is a tool such as Helm, OLM or kubectl. It and Version are empty when unknown.
	Installer string `json:"installer"`
	Version   string `json:"version"`
	// Instances is null if some could not be counted.
	Instances *int         `json:"instances"`
	CRDs      []Definition `json:"crds"`
}

// Definition is one of an Operator's CRDs.
type Definition struct {
	Name string `json:"name"`
	// Instances is null if they could not be counted.
	Instances *int `json:"instances"`
	// OldStoredVersions may still hold instances, although writes go to another version.
	OldStoredVersions []string `json:"oldStoredVersions,omitempty"`
}
