package bundle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/source"
)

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

func requirementsOf(c *csv, properties []Property) (source.Requirements, error) {
	r := source.Requirements{Of: c.Metadata.Name, MinKubeVersion: c.Spec.MinKubeVersion}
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
		addRequirement(&r, value)
	}
	return r, nil
}

func addRequirement(r *source.Requirements, c constraint) {
	switch {
	case c.PackageName != "": // In dependencies.yaml, the range is in the version field.
		r.Packages = appendNew(r.Packages, source.RequiredPackage{
			Name:  c.PackageName,
			Range: cmp.Or(c.VersionRange, c.Version),
		})
	case c.Kind != "":
		r.APIs = appendNew(r.APIs, c.gvk())
	case c.Package != nil:
		c.Package.PackageName = cmp.Or(c.Package.PackageName, c.Package.Name)
		addRequirement(r, *c.Package)
	case c.GVK != nil:
		addRequirement(r, *c.GVK)
	case c.All != nil:
		for _, part := range c.All.Constraints {
			addRequirement(r, part)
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
