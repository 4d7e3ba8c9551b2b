package check_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/expect"
	"opgrade.dev/opgrade/internal/release"
)

func TestOwnerOf(t *testing.T) {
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
		if owner, owned := check.OwnerOf(live, nil, []string{"other"}); owned {
			got = owner.Tool + " " + owner.Name
		}
		if got != want {
			t.Errorf("%s: the owner is %q, want %q", metadata, got, want)
		}
	}
}

func TestOwnersFindingCountsAllAndListsTheFirst(t *testing.T) {
	t.Parallel()
	f := check.Owner{Tool: "Helm"}.Finding(make([]release.ID, check.MaxObjects+1), false)
	expect.Equal(t, []int{f.Count, len(f.Objects)}, []int{check.MaxObjects + 1, check.MaxObjects})
}
