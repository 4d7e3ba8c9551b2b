package owner_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

func TestMarkedToKeep(t *testing.T) {
	t.Parallel()
	const argo, flux = "argocd.argoproj.io/sync-options", "kustomize.toolkit.fluxcd.io/"
	for _, c := range []struct {
		key, value  string
		label, want bool
	}{
		{key: kube.KeepAnnotation, value: "True", want: true},
		{key: kube.KeepAnnotation, value: "false"},
		{key: "helm.sh/resource-policy", value: " keep ", want: true},
		{key: "helm.sh/resource-policy", value: "keep", label: true},
		{key: argo, value: "Replace=true,Prune=false", want: true},
		{key: argo, value: "Prune=confirm", want: true},
		{key: argo, value: "Replace=true, Delete=confirm", want: true},
		{key: argo, value: "PruneLast=true"},
		{key: flux + "prune", value: "disabled", label: true, want: true},
		{key: flux + "reconcile", value: "disabled", want: true},
		{key: flux + "reconcile", value: "enabled"},
		{key: flux + "ssa", value: "ignore", label: true, want: true},
		{key: flux + "ssa", value: "Merge"},
		{key: "kapp.k14s.io/delete-strategy", value: "orphan", want: true},
	} {
		o := &kube.Object{}
		set := o.SetAnnotations
		if c.label {
			set = o.SetLabels
		}
		set(map[string]string{c.key: c.value})
		if got := owner.MarkedToKeep(o); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
