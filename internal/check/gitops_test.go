package check

import (
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestUnopenedUnitsNamesEachDeclarationOnce(t *testing.T) {
	object := func(apiVersion, kind string) *kube.Object {
		return &kube.Object{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": "op"},
		}}
	}
	release, app := object("helm.toolkit.fluxcd.io/v2", "HelmRelease"), object("argoproj.io/v1alpha1", "Application")
	namesake := object("app.k8s.io/v1beta1", "Application")

	findings := UnopenedUnits([]*kube.Object{release}, []*kube.Object{release, app, namesake})
	expect.Equal(t, findings[0].Objects, []kube.ID{kube.IDOf(app), kube.IDOf(release)})
	expect.Equal(t, Blocked(findings), false)
	expect.Equal(t, Blocked(Overrides{Deny: []string{"unchecked"}}.Apply(findings)), true)
	expect.Equal(t, len(UnopenedUnits(nil, []*kube.Object{namesake})), 0)
}

func TestCombinedTakesOnlyManifestsFromFiles(t *testing.T) {
	a, b := kube.ID{Kind: "Widget", Name: "a"}, kube.ID{Kind: "Widget", Name: "b"}
	at := []kube.Location{{Object: b, File: "b.yaml", Line: 1}}
	blockA := Finding{ID: "x", Severity: Block}.About(a)
	blockB := Finding{ID: "x", Severity: Block, Locations: at}.About(b)
	for _, test := range []struct {
		name                     string
		onCluster, inFiles, want []Finding
	}{
		{name: "the cluster disproves a guess", inFiles: []Finding{blockA}},
		{name: "only a manifest is affected", inFiles: []Finding{blockB}, want: []Finding{blockB}},
		{
			name:      "a manifest turns a warning into a block",
			onCluster: []Finding{{ID: "x", Severity: Warn}}, inFiles: []Finding{blockB}, want: []Finding{blockB},
		},
		{
			name: "both are affected", onCluster: []Finding{blockA}, inFiles: []Finding{blockB},
			want: []Finding{Finding{
				ID: "x", Severity: Block, Locations: at,
				Details: []string{"it also applies to 1 manifest that the cluster does not have yet"},
			}.About(a, b)},
		},
	} {
		t.Run(test.name, func(t *testing.T) { expect.Equal(t, Combined(test.onCluster, test.inFiles), test.want) })
	}
}
