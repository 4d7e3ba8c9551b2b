// Package crd predicts what the API server does to a custom resource under a given CRD, by running the server's own
// pruning, defaulting and validation code. It also compares two schemas. Start with Parse, then see Version.Validate
// and Compare.
package crd

import (
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/kube"
)

// Definition is a parsed CRD that instances can be checked against. It is safe for concurrent use.
type Definition struct {
	// Object is the CRD as it was given.
	Object   *kube.Object
	Kind     schema.GroupKind
	Plural   string
	Scope    string
	Versions []*Version
	// Storage is the version that writes are stored in.
	Storage *Version
	// Stored names every version that an instance may be stored in.
	Stored []string
	// Webhook is true if the CRD has a conversion webhook. Its versions can then differ in ways that cannot be
	// predicted without calling the webhook.
	Webhook bool
}

// Version is one version of a CRD.
type Version struct {
	Name   string
	Served bool

	props  *apiextensions.JSONSchemaProps
	schema *structural.Structural
	// defaults is true if any node of the schema has a default, and embeds if any node is an embedded resource.
	defaults, embeds bool
	// keepsUnknown is spec.preserveUnknownFields, which CRDs made before Kubernetes 1.22 may still have.
	keepsUnknown bool
	// hasStatus is true if the version has a status subresource.
	hasStatus bool
	// server is the Kubernetes version, which determines whether validation ratcheting applies.
	server kube.Kubernetes
	// validators are compiled on first use, since most upgrades need none.
	validators func() *validators
	compared   *comparisons
}

// Parse parses an apiextensions.k8s.io/v1 CRD. The result validates instances as the newest Kubernetes does.
func Parse(o *kube.Object) (*Definition, error) { return ParseFor(kube.Kubernetes{}, o) }

// ParseFor is like Parse, but the result validates instances as the given Kubernetes version does.
func ParseFor(server kube.Kubernetes, o *kube.Object) (*Definition, error) {
	d, err := parseSpec(o)
	if err != nil {
		return nil, err
	}
	return d.of(server, o), nil
}

// of returns a copy of the result of parseSpec, completed for one object with that spec and for one server.
func (d *Definition) of(server kube.Kubernetes, o *kube.Object) *Definition {
	whole := *d
	whole.Object, whole.Versions = o, nil
	for _, v := range d.Versions {
		version := *v
		version.server = server
		whole.Versions = append(whole.Versions, &version)
		if v == d.Storage {
			whole.Storage = &version
		}
	}
	whole.Stored, _, _ = unstructured.NestedStringSlice(o.Object, "status", "storedVersions") // A new CRD has none.
	if !whole.Stores(d.Storage.Name) {
		whole.Stored = append(whole.Stored, d.Storage.Name)
	}
	return &whole
}

// parseSpec returns the part of a Definition that depends only on the CRD's spec.
func parseSpec(o *kube.Object) (*Definition, error) {
	// For a schema, going through JSON is quicker than kube.As, which looks up every possible keyword of every field.
	var spec apiextensionsv1.CustomResourceDefinitionSpec
	text, _ := json.Marshal(o.Object["spec"]) // What was decoded from JSON encodes again.
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, fmt.Errorf("%s: %w", kube.IDOf(o), err)
	}
	d := &Definition{
		Kind:    kube.DefinedKind(o),
		Plural:  spec.Names.Plural,
		Scope:   string(spec.Scope),
		Webhook: spec.Conversion != nil && spec.Conversion.Strategy == apiextensionsv1.WebhookConverter,
	}
	for _, v := range spec.Versions {
		version, err := parseVersion(v, spec.PreserveUnknownFields)
		if err != nil {
			return nil, fmt.Errorf("%s: version %s: %w", kube.IDOf(o), v.Name, err)
		}
		version.hasStatus = v.Subresources != nil && v.Subresources.Status != nil
		d.Versions = append(d.Versions, version)
		if v.Storage {
			d.Storage = version
		}
	}
	if d.Storage == nil {
		return nil, fmt.Errorf("%s: no version has storage: true", kube.IDOf(o))
	}
	return d, nil
}

func parseVersion(v apiextensionsv1.CustomResourceDefinitionVersion, keepsUnknown bool) (*Version, error) {
	props := &apiextensions.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
		props = &apiextensions.JSONSchemaProps{}
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, props, nil); err != nil {
			return nil, err
		}
	}
	s, err := structural.NewStructural(props)
	if err != nil {
		return nil, err
	}
	version := &Version{
		Name: v.Name, Served: v.Served, props: props, schema: s, keepsUnknown: keepsUnknown, compared: &comparisons{},
	}
	version.validators = sync.OnceValue(func() *validators { return compile(props, s) })
	visitor := structural.Visitor{Structural: func(node *structural.Structural) (changed bool) {
		version.defaults = version.defaults || node.Default.Object != nil
		version.embeds = version.embeds || node.XEmbeddedResource
		return false
	}}
	visitor.Visit(s)
	return version, nil
}

// Name returns the CRD's name.
func (d *Definition) Name() string { return d.Object.GetName() }

// Version returns the version of that name, or nil.
func (d *Definition) Version(name string) *Version {
	for _, v := range d.Versions {
		if v.Name == name {
			return v
		}
	}
	return nil
}

// Serves reports whether clients can use the version of that name.
func (d *Definition) Serves(name string) bool {
	v := d.Version(name)
	return v != nil && v.Served
}

// Stores reports whether an instance may be stored in the version of that name.
func (d *Definition) Stores(name string) bool { return slices.Contains(d.Stored, name) }

// Preferred returns the storage version if it is served, and otherwise the first served version. It returns nil if no
// version is served.
func (d *Definition) Preferred() *Version {
	if d.Storage.Served {
		return d.Storage
	}
	for _, v := range d.Versions {
		if v.Served {
			return v
		}
	}
	return nil
}

// Resource returns the API resource of the CRD's instances at a version.
func (d *Definition) Resource(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Kind.Group, Version: version, Resource: d.Plural}
}
