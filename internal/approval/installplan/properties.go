package installplan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// PropertiesAnnotation is the CSV annotation in which OLM records the bundle's properties from the catalog.
const PropertiesAnnotation = "operatorframework.io/properties"

// properties holds a bundle's package and version, and the packages and APIs that it provides and requires.
type properties struct {
	pkg, version       string
	provides, requires []capability
}

// capability is a package or an API that a bundle provides or requires.
type capability struct {
	Package string `json:"packageName"`
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// constraint is the part of an olm.constraint that can name a dependency.
type constraint struct {
	Package, GVK *capability
	All, Any     struct{ Constraints []constraint }
}

// PackageOf returns the package that OLM installed a CSV from, or "" if it was installed another way.
func PackageOf(csv metav1.Object) string {
	var p properties
	p.add(csv.GetAnnotations()[PropertiesAnnotation])
	return p.pkg
}

// add reads OLM's JSON list of properties and skips any that it cannot parse. Skipping is safe: an unknown dependency
// can keep an InstallPlan waiting, but cannot get one approved.
func (p *properties) add(text string) {
	var list struct {
		Properties []struct {
			Type  string
			Value json.RawMessage
		}
	}
	if json.Unmarshal([]byte(text), &list) != nil {
		return
	}
	for _, property := range list.Properties {
		var value struct {
			capability
			constraint
		}
		if json.Unmarshal(property.Value, &value) != nil {
			continue
		}
		switch property.Type {
		case "olm.package":
			p.pkg, p.version = value.capability.Package, value.Version
			p.provides = append(p.provides, capability{Package: p.pkg})
		case "olm.gvk":
			p.provides = append(p.provides, value.capability)
		case "olm.package.required", "olm.gvk.required":
			p.requires = append(p.requires, value.capability)
		case "olm.constraint":
			p.addConstraint(value.constraint)
		}
	}
}

func (p *properties) addConstraint(c constraint) {
	for _, required := range []*capability{c.Package, c.GVK} {
		if required != nil {
			p.requires = append(p.requires, *required)
		}
	}
	for _, nested := range slices.Concat(c.All.Constraints, c.Any.Constraints) {
		p.addConstraint(nested)
	}
}

// addCSV adds the version and the owned and required CRDs that the CSV itself declares.
func (p *properties) addCSV(csv *kube.Object) {
	if p.pkg == "" {
		p.add(csv.GetAnnotations()[PropertiesAnnotation])
	}
	p.version = cmp.Or(kube.Field[string](csv.Object, "spec", "version"), p.version)
	p.provides = append(p.provides, definitions(csv, "owned")...)
	p.requires = append(p.requires, definitions(csv, "required")...)
}

// definitions returns the APIs that a CSV lists under a relation, which is "owned" or "required".
func definitions(csv *kube.Object, relation string) []capability {
	var apis []capability
	for _, crd := range kube.Maps(csv.Object, "spec", "customresourcedefinitions", relation) {
		_, group, _ := strings.Cut(kube.Field[string](crd, "name"), ".")
		apis = append(apis, capability{
			Group: group, Version: kube.Field[string](crd, "version"), Kind: kube.Field[string](crd, "kind"),
		})
	}
	return apis
}

func (p *properties) dependsOn(other properties) bool {
	return slices.ContainsFunc(p.requires, func(required capability) bool {
		return slices.Contains(other.provides, required)
	})
}
