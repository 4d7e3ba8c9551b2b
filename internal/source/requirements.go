package source

import (
	"strings"

	"github.com/blang/semver/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Requirements are what a release needs from the cluster.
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
	Name string `json:"name"`
	// Range is in blang/semver's syntax; empty means any version.
	Range string `json:"range,omitempty"`
}

func (p RequiredPackage) String() string { return strings.TrimSpace(p.Name + " " + p.Range) }

// Allows reports whether a version is in the range. A range or a version that cannot be parsed allows nothing.
func (p RequiredPackage) Allows(version string) bool {
	if p.Range == "" {
		return true
	}
	inRange, errRange := kube.ParseRange(p.Range)
	parsed, errVersion := semver.ParseTolerant(version)
	return errRange == nil && errVersion == nil && inRange(parsed)
}

// Dependencies are the requirements that other operators meet. A revision stores them.
type Dependencies struct {
	Packages []RequiredPackage         `json:"packages,omitempty"`
	APIs     []metav1.GroupVersionKind `json:"apis,omitempty"`
}

// Dependencies returns the required packages and APIs.
func (r Requirements) Dependencies() *Dependencies {
	d := &Dependencies{Packages: r.Packages}
	for _, api := range r.APIs {
		d.APIs = append(d.APIs, metav1.GroupVersionKind(api))
	}
	return d
}
