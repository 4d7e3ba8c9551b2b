package olm

import (
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// ForGit returns the release's objects in the form that a GitOps tool needs. They are normalised, so every port has
// its protocol. The CRDs are annotated for server-side apply in Argo CD, because one of them is too large for a
// last-applied annotation.
func ForGit(r source.Release) []*kube.Object {
	objects := make([]*kube.Object, len(r.Objects))
	for i, o := range r.Objects {
		objects[i] = o
		if kube.TypeOf(o) == kube.CRD {
			objects[i] = annotated(o, "argocd.argoproj.io/sync-options", "ServerSideApply=true")
		}
	}
	return objects
}

// annotated returns a copy of o with one more annotation.
func annotated(o *kube.Object, key, value string) *kube.Object {
	o = o.DeepCopy()
	annotations := o.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	o.SetAnnotations(annotations)
	return o
}
