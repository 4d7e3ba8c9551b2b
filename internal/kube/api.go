package kube

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// API describes how the API server serves one kind.
type API struct {
	Resource   string
	Namespaced bool
	// Versions are the served versions, the preferred one first.
	Versions []string
}

// APIs is a snapshot of a cluster's discovery information.
type APIs struct {
	Kinds map[schema.GroupKind]API
	// Down lists the aggregated API groups that did not respond. Their kinds may be missing from Kinds.
	Down []string
	// Kubernetes is the server's version.
	Kubernetes Kubernetes
}

// Scope implements the Scope function type using the served kinds.
func (a APIs) Scope(kind schema.GroupKind) (namespaced, known bool) {
	api, known := a.Kinds[kind]
	return api.Namespaced, known
}

// Serves reports whether the kind is served at that version.
func (a APIs) Serves(gvk schema.GroupVersionKind) bool {
	return slices.Contains(a.Kinds[gvk.GroupKind()].Versions, gvk.Version)
}

// Locate returns the address of id at the given version, or at the preferred version if the given one is not served. It
// returns false if the kind is not served at all.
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

// LocateAll returns the address of each object at the object's own version, as Locate does. It leaves out the objects
// whose kind is not served.
func (a APIs) LocateAll(objects map[ID]*Object) []Address {
	var addresses []Address
	for id, o := range objects {
		if at, served := a.Locate(id, o.GroupVersionKind().Version); served {
			addresses = append(addresses, at)
		}
	}
	return addresses
}

// After returns the APIs that the cluster will serve once the CRDs among objects have been applied.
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
