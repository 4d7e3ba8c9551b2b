package olm

import (
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// ForGit returns the release's objects as a GitOps tool needs them. They are in normal form, so every port
// has its protocol. The CRDs ask Argo CD for server-side apply, as one is too large for a last-applied annotation.
func ForGit(r source.Release) []*kube.Object {
	objects := make([]*kube.Object, len(r.Objects))
	for i, o := range r.Objects {
		objects[i] = o
		if kube.TypeOf(o) != kube.CRD {
			continue
		}
		objects[i] = o.DeepCopy()
		annotations := o.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations["argocd.argoproj.io/sync-options"] = "ServerSideApply=true"
		objects[i].SetAnnotations(annotations)
	}
	return objects
}
