package kube

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Definitions maps each kind that a CRD among objects defines to that CRD.
func Definitions(objects []*Object) map[schema.GroupKind]*Object {
	defined := map[schema.GroupKind]*Object{}
	for _, o := range objects {
		if TypeOf(o) == CRD {
			defined[DefinedKind(o)] = o
		}
	}
	return defined
}

// DefinedKind returns the kind of a CRD's instances.
func DefinedKind(crd *Object) schema.GroupKind {
	return schema.GroupKind{
		Group: Field[string](crd.Object, "spec", "group"),
		Kind:  Field[string](crd.Object, "spec", "names", "kind"),
	}
}

// DefinesNamespaced reports whether a CRD's instances are namespaced.
func DefinesNamespaced(crd *Object) bool {
	return Field[string](crd.Object, "spec", "scope") != string(apiextensionsv1.ClusterScoped)
}

// Versions returns the entries of a CRD's spec.versions, without copying them.
func Versions(crd *Object) []map[string]any { return Maps(crd.Object, "spec", "versions") }

// StorageVersion returns the name of the CRD version that has storage: true, or "" if there is none.
func StorageVersion(crd *Object) string {
	for _, version := range Versions(crd) {
		if Field[bool](version, "storage") {
			return Field[string](version, "name")
		}
	}
	return ""
}

// ConversionWebhook returns a CRD's conversion webhook, without copying it, or nil.
func ConversionWebhook(crd *Object) map[string]any {
	return Map(crd.Object, "spec", "conversion", "webhook")
}
