package source

import "k8s.io/apimachinery/pkg/runtime/schema"

// Requirements are what a release needs from the cluster. opgrade reports them, and installs none.
type Requirements struct {
	// Of is the name of the CSV that has these requirements.
	Of string
	// MinKubeVersion is the oldest supported Kubernetes version, or empty if there is no minimum.
	MinKubeVersion string
	Packages       []RequiredPackage
	APIs           []schema.GroupVersionKind
	// Unchecked describes the constraints that only OLM's dependency solver can evaluate.
	Unchecked []string
}

// RequiredPackage is another operator that must be installed.
type RequiredPackage struct {
	Name string
	// Range is in blang/semver's syntax; empty means any version.
	Range string
}
