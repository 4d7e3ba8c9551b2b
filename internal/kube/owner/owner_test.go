package owner_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestOf(t *testing.T) {
	t.Parallel()
	const helm = "annotations: {meta.helm.sh/release-name: chart}"
	for metadata, want := range map[string]string{
		"labels: {app.kubernetes.io/managed-by: Helm}": "",
		"labels: {opgrade.dev/installation: ours}":     "",
		"labels: {opgrade.dev/installation: other}":    "opgrade other",
		helm: "Helm chart",
		helm + ", labels: {helm.toolkit.fluxcd.io/name: app}":                                             "Flux app",
		"labels: {helm.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/name: all}":               "Flux app",
		"annotations: {argocd.argoproj.io/tracking-id: 'app:/ConfigMap:default/a'}":                       "Argo CD app",
		"labels: {app.kubernetes.io/instance: app}, managedFields: [{manager: argocd-controller}]":        "Argo CD app",
		"labels: {operators.coreos.com/widget.shop: ''}":                                                  "OLM widget.shop",
		"ownerReferences: [{apiVersion: a/v1, kind: ClusterServiceVersion, name: widget.v1.0.0, uid: u}]": "OLM widget.v1.0.0",
	} {
		live, got := checktest.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, "+metadata+"}}"), ""
		if other, owned := owner.Of(live, nil, []string{"other"}); owned {
			got = other.Tool + " " + other.Name
		}
		if got != want {
			t.Errorf("%s: the owner is %q, want %q", metadata, got, want)
		}
	}
}

func TestOfFindsTheMarksToRemove(t *testing.T) {
	t.Parallel()
	const (
		extension = "labels: {olm.operatorframework.io/owner-name: widget}"
		helm      = "annotations: {meta.helm.sh/release-name: widget, meta.helm.sh/release-namespace: shop}"
		identity  = "annotations: {kapp.k14s.io/identity: v1, kapp.k14s.io/delete-strategy: orphan}"
	)
	helmMarks := []string{"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"}
	for name, c := range map[string]struct {
		metadata string
		want     owner.Owner
	}{
		"Helm": {metadata: helm, want: owner.Owner{Tool: "Helm", Name: "widget", Namespace: "shop", Marks: helmMarks}},
		"OLM v1 through Helm": {
			metadata: extension + ", " + helm,
			want: owner.Owner{Tool: "OLM v1", Name: "widget", Marks: []string{
				helmMarks[0], helmMarks[1], "olm.operatorframework.io/owner-name",
			}},
		},
		"OLM v1 without Helm": {
			metadata: extension + ", ownerReferences: [{kind: ClusterObjectSet, name: widget-1, uid: u}]",
			want: owner.Owner{Tool: "OLM v1", Name: "widget", Marks: []string{
				"olm.operatorframework.io/owner-name", "u",
			}},
		},
		"kapp": {
			metadata: "labels: {kapp.k14s.io/app: '17'}, " + identity,
			want: owner.Owner{Tool: "kapp", Name: "17", Marks: []string{
				"kapp.k14s.io/app", "kapp.k14s.io/identity",
			}},
		},
		"kapp with the user's label": {
			metadata: identity, want: owner.Owner{Tool: "kapp", Marks: []string{"kapp.k14s.io/identity"}},
		},
		"orphaned by kapp": {metadata: "labels: {kapp.k14s.io/orphaned: ''}, " + identity},
	} {
		t.Run(name, func(t *testing.T) {
			live := checktest.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, "+c.metadata+"}}")
			other, _ := owner.Of(live, nil, nil)
			expect.Equal(t, other, c.want)
		})
	}
}

func TestInstallersAreRankedLikeliestFirst(t *testing.T) {
	t.Parallel()
	last := owner.InstallerRank("kubectl-edit")
	expect.Equal(t, last, -1)
	for _, manager := range []string{
		"opgrade", "helm", "helm-controller", "argocd-controller", "argocd-application-controller",
		"kustomize-controller", "operator-sdk", "kubectl-create", "kubectl-client-side-apply", "kubectl",
		"kubectl-replace", "kapp", "catalog", "olm",
	} {
		rank := owner.InstallerRank(manager)
		if rank <= last {
			t.Errorf("%s has rank %d, after a manager of rank %d", manager, rank, last)
		}
		last = rank
	}
}
