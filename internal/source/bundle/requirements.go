package bundle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Requirements are what a bundle needs from the cluster. opgrade reports them, and installs none.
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

// Property is an OLM bundle property, from the bundle's metadata or from a catalog.
type Property struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// The types of the properties that state requirements.
const (
	requiredPackage = "olm.package.required"
	requiredAPI     = "olm.gvk.required"
	requiredLabel   = "olm.label.required"
	otherConstraint = "olm.constraint"
)

// IsRequirement reports whether the property states a requirement. New ignores all other properties.
func (p Property) IsRequirement() bool {
	return slices.Contains([]string{requiredPackage, requiredAPI, requiredLabel, otherConstraint}, p.Type)
}

// constraint is the union of the fields that the value of a requirement property can have.
type constraint struct {
	api
	PackageName    string      `json:"packageName"`
	VersionRange   string      `json:"versionRange"`
	Label          string      `json:"label"`
	FailureMessage string      `json:"failureMessage"`
	Package        *constraint `json:"package"`
	GVK            *constraint `json:"gvk"`
	All            *struct {
		Constraints []constraint `json:"constraints"`
	} `json:"all"`
}

func requirementsOf(c *csv, properties []Property) (Requirements, error) {
	r := Requirements{Of: c.Metadata.Name, MinKubeVersion: c.Spec.MinKubeVersion}
	for _, required := range slices.Concat(c.Spec.CRDs.Required, c.Spec.APIServices.Required, c.Spec.NativeAPIs) {
		r.APIs = appendNew(r.APIs, required.gvk())
	}
	var annotated []Property
	if err := json.Unmarshal([]byte(cmp.Or(c.Metadata.Annotations["olm.properties"], "[]")), &annotated); err != nil {
		return r, fmt.Errorf("%s: the annotation olm.properties is not a JSON list of properties", c.Metadata.Name)
	}
	for _, p := range slices.Concat(properties, annotated) {
		if !p.IsRequirement() {
			continue
		}
		var value constraint
		if err := json.Unmarshal(p.Value, &value); err != nil {
			return r, fmt.Errorf("%s: the value of %s is malformed: %w", c.Metadata.Name, p.Type, err)
		}
		r.add(value)
	}
	return r, nil
}

func (r *Requirements) add(c constraint) {
	switch {
	case c.PackageName != "": // In dependencies.yaml, the range is in the version field.
		r.Packages = appendNew(r.Packages, RequiredPackage{
			Name:  c.PackageName,
			Range: cmp.Or(c.VersionRange, c.Version),
		})
	case c.Kind != "":
		r.APIs = appendNew(r.APIs, c.gvk())
	case c.Package != nil:
		c.Package.PackageName = cmp.Or(c.Package.PackageName, c.Package.Name)
		r.add(*c.Package)
	case c.GVK != nil:
		r.add(*c.GVK)
	case c.All != nil:
		for _, part := range c.All.Constraints {
			r.add(part)
		}
	case c.Label != "":
		r.Unchecked = appendNew(r.Unchecked, "an operator with the label "+c.Label)
	default:
		r.Unchecked = appendNew(r.Unchecked, cmp.Or(c.FailureMessage, "an olm.constraint that uses any, not or cel"))
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
