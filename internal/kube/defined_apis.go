package kube

import "k8s.io/apimachinery/pkg/runtime/schema"

// DefinedAPIs returns each kind and version that the CRDs among objects serve.
func DefinedAPIs(objects []*Object) []schema.GroupVersionKind {
	var defined []schema.GroupVersionKind
	for kind, api := range (APIs{}).After(objects).Kinds {
		for _, version := range api.Versions {
			defined = append(defined, kind.WithVersion(version))
		}
	}
	return defined
}
