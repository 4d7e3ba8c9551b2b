package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Assume returns the APIs of an imaginary cluster that serves every kind among objects, for commands that run without a
// cluster. A custom kind is treated as namespaced if any of its objects has a namespace.
func Assume(objects []*Object) APIs {
	apis := APIs{Kinds: map[schema.GroupKind]API{}}
	for _, o := range objects {
		gvk := o.GroupVersionKind()
		api := apis.Kinds[gvk.GroupKind()]
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		api.Resource = plural.Resource
		api.Namespaced = api.Namespaced || o.GetNamespace() != ""
		if BuiltIn(gvk.Group) {
			api.Namespaced = !clusterScoped(gvk.GroupKind())
		}
		if !slices.Contains(api.Versions, gvk.Version) {
			api.Versions = append(api.Versions, gvk.Version)
		}
		apis.Kinds[gvk.GroupKind()] = api
	}
	return apis
}

// clusterScoped reports whether a built-in kind is cluster-scoped. The kinds are listed here because client-go's scheme
// does not record their scope.
func clusterScoped(kind schema.GroupKind) bool {
	switch kind.Group {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "flowcontrol.apiserver.k8s.io", "node.k8s.io":
		return true
	}
	return slices.Contains([]string{
		"CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
		"ClusterTrustBundle", "CSIDriver", "CSINode", "DeviceClass",
		"IngressClass", "IPAddress", "Namespace", "Node", "PersistentVolume",
		"PriorityClass", "ResourceSlice", "ServiceCIDR",
		"StorageClass", "StorageVersionMigration", "VolumeAttachment", "VolumeAttributesClass",
	}, kind.Kind)
}
