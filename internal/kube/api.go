package kube

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// API says how one kind is served.
type API struct {
	Resource   string
	Namespaced bool
	// Versions are the served versions, the preferred one first.
	Versions []string
}

// APIs is what a cluster served at one moment.
type APIs struct {
	Kinds map[schema.GroupKind]API
	// Down lists the aggregated API groups that did not answer, so that their kinds are unknown.
	Down []string
	// Kubernetes is the server's version.
	Kubernetes Kubernetes
}

// Scope is a Scope that answers from the served kinds.
func (a APIs) Scope(kind schema.GroupKind) (namespaced, known bool) {
	api, known := a.Kinds[kind]
	return api.Namespaced, known
}

// Serves reports whether the kind is served at that version.
func (a APIs) Serves(gvk schema.GroupVersionKind) bool {
	return slices.Contains(a.Kinds[gvk.GroupKind()].Versions, gvk.Version)
}

// Locate finds id at the given version if that is served, else at the preferred one.
func (a APIs) Locate(id ID, version string) (Address, bool) {
	api := a.Kinds[id.GroupKind()]
	if len(api.Versions) == 0 {
		return Address{}, false
	}
	if !slices.Contains(api.Versions, version) {
		version = api.Versions[0]
	}
	return Address{ID: id, Version: version, Resource: api.Resource}, true
}

// After returns what will be served once the CRDs among objects are in.
func (a APIs) After(objects []*Object) APIs {
	after := APIs{Kinds: map[schema.GroupKind]API{}, Down: a.Down, Kubernetes: a.Kubernetes}
	maps.Copy(after.Kinds, a.Kinds)
	for kind, crd := range Definitions(objects) {
		api := API{
			Resource:   Field[string](crd.Object, "spec", "names", "plural"),
			Namespaced: DefinesNamespaced(crd),
		}
		for _, version := range Versions(crd) {
			if Field[bool](version, "served") {
				api.Versions = append(api.Versions, Field[string](version, "name"))
			}
		}
		after.Kinds[kind] = api
	}
	return after
}
