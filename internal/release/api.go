package release

import (
	"maps"
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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
	after := APIs{Kinds: map[schema.GroupKind]API{}, Down: a.Down}
	maps.Copy(after.Kinds, a.Kinds)
	for kind, crd := range Definitions(objects) {
		api := API{
			Resource:   Field[string](crd.Object, "spec", "names", "plural"),
			Namespaced: definesNamespaced(crd),
		}
		for _, version := range Maps(crd.Object, "spec", "versions") {
			if Field[bool](version, "served") {
				api.Versions = append(api.Versions, Field[string](version, "name"))
			}
		}
		after.Kinds[kind] = api
	}
	return after
}

func definesNamespaced(crd *Object) bool {
	return Field[string](crd.Object, "spec", "scope") != string(apiextensionsv1.ClusterScoped)
}

// Address is where the API server has an object. Without a name it is the collection.
type Address struct {
	ID
	Version  string
	Resource string
}

// CRDAddress returns the address of the CRD with that name.
func CRDAddress(name string) Address {
	return Address{
		ID:       ID{Group: apiextensionsv1.GroupName, Kind: "CustomResourceDefinition", Name: name},
		Version:  "v1",
		Resource: "customresourcedefinitions",
	}
}

// Collection returns the URL path of the list that holds the object.
func (a Address) Collection() string {
	prefix := path.Join("/apis", a.Group, a.Version)
	if a.Group == "" {
		prefix = path.Join("/api", a.Version)
	}
	if a.Namespace != "" {
		prefix = path.Join(prefix, "namespaces", a.Namespace)
	}
	return path.Join(prefix, a.Resource)
}
