package kube

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// RemovedIn returns the N of the Kubernetes 1.N that stops serving a kind at an API version, or 0 if no removal is
// known. For a version of Kubernetes that is newer than opgrade's libraries, the result is what they have planned.
func RemovedIn(gvk schema.GroupVersionKind) int {
	if typed, err := scheme.Scheme.New(gvk); err == nil {
		if lifecycle, ok := typed.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
			_, minor := lifecycle.APILifecycleRemoved()
			return minor
		}
	}
	// The scheme lacks these APIs, or their dates.
	// See https://kubernetes.io/docs/reference/using-api/deprecation-guide/.
	switch gvk.GroupVersion().String() {
	case "extensions/v1beta1":
		return 16
	case "apiextensions.k8s.io/v1beta1", "apiregistration.k8s.io/v1beta1":
		return 22
	case "policy/v1beta1", "autoscaling/v2beta1":
		return 25
	case "autoscaling/v2beta2":
		return 26
	}
	return 0
}
