package kube

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// ID identifies an object. It leaves out the API version, because the same object can be read at several versions.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns the identity of o.
func IDOf(o *Object) ID {
	gvk := o.GroupVersionKind()
	return ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// String returns Kind/namespace/name, or Kind/name for an object without a namespace.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// GroupKind returns the object's API group and kind.
func (id ID) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// Compare orders IDs by kind, namespace, name and group.
func (id ID) Compare(other ID) int {
	return cmp.Or(
		cmp.Compare(id.Kind, other.Kind),
		cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name),
		cmp.Compare(id.Group, other.Group),
	)
}

// Index maps objects by their identity.
func Index(objects []*Object) map[ID]*Object {
	index := make(map[ID]*Object, len(objects))
	for _, o := range objects {
		index[IDOf(o)] = o
	}
	return index
}

// Without returns the objects whose identity none of the others has.
func Without(objects, others []*Object) []*Object {
	known := Index(others)
	return slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return known[IDOf(o)] != nil })
}

// NamespaceID returns the identity of the Namespace with that name.
func NamespaceID(name string) ID { return ID{Kind: "Namespace", Name: name} }
