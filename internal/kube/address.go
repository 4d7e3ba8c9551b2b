package kube

import (
	"path"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Address locates an object on the API server. An Address without a name refers to the whole collection.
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

// NamespaceAddress returns the address of the Namespace with that name.
func NamespaceAddress(name string) Address {
	return Address{ID: NamespaceID(name), Version: "v1", Resource: "namespaces"}
}

// ListOf returns the address of the collection that holds all objects of a kind, across namespaces.
func ListOf(resource schema.GroupVersionResource, kind string) Address {
	return Address{ID: ID{Group: resource.Group, Kind: kind}, Version: resource.Version, Resource: resource.Resource}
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

// Scope looks up whether a kind is namespaced. known is false for a kind that it has no information about.
type Scope func(schema.GroupKind) (namespaced, known bool)
