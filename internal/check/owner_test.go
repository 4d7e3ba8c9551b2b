package check_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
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
	f := check.Owner{Tool: "Helm"}.Finding(make([]kube.ID, check.MaxObjects+1), false)
	expect.Equal(t, []int{f.Count, len(f.Objects)}, []int{check.MaxObjects + 1, check.MaxObjects})
}

func TestOwnerOfFindsTheMarksToRemove(t *testing.T) {
	t.Parallel()
	const (
		extension = "labels: {olm.operatorframework.io/owner-name: widget}"
		helm      = "annotations: {meta.helm.sh/release-name: widget, meta.helm.sh/release-namespace: shop}"
		identity  = "annotations: {kapp.k14s.io/identity: v1, kapp.k14s.io/delete-strategy: orphan}"
	)
	helmMarks := []string{"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"}
	for name, c := range map[string]struct {
		metadata string
		want     check.Owner
	}{
		"Helm": {metadata: helm, want: check.Owner{Tool: "Helm", Name: "widget", Namespace: "shop", Marks: helmMarks}},
		"OLM v1 through Helm": {
			metadata: extension + ", " + helm,
			want: check.Owner{Tool: "OLM v1", Name: "widget", Marks: []string{
				helmMarks[0], helmMarks[1], "olm.operatorframework.io/owner-name",
			}},
		},
		"OLM v1 without Helm": {
			metadata: extension + ", ownerReferences: [{kind: ClusterObjectSet, name: widget-1, uid: u}]",
			want: check.Owner{Tool: "OLM v1", Name: "widget", Marks: []string{
				"olm.operatorframework.io/owner-name", "u",
			}},
		},
		"kapp": {
			metadata: "labels: {kapp.k14s.io/app: '17'}, " + identity,
			want: check.Owner{Tool: "kapp", Name: "17", Marks: []string{
				"kapp.k14s.io/app", "kapp.k14s.io/identity",
			}},
		},
		"kapp with the user's label": {
			metadata: identity, want: check.Owner{Tool: "kapp", Marks: []string{"kapp.k14s.io/identity"}},
		},
		"orphaned by kapp": {metadata: "labels: {kapp.k14s.io/orphaned: ''}, " + identity},
	} {
		t.Run(name, func(t *testing.T) {
			live := checktest.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, "+c.metadata+"}}")
			owner, _ := check.OwnerOf(live, nil, nil)
			expect.Equal(t, owner, c.want)
		})
	}
}

func TestAdviceForOLMv1NamesTheClusterExtension(t *testing.T) {
	t.Parallel()
	f := check.Owner{Tool: "OLM v1", Name: "widget"}.Finding(make([]kube.ID, 1), false)
	expect.Equal(t, f.Message, "managed by OLM v1 as the ClusterExtension widget")
	if !strings.Contains(f.Fix, "--cascade=orphan") || strings.Contains(f.Fix, "Helm") {
		t.Errorf("the fix is %q", f.Fix)
	}
}
