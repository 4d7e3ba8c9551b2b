package review

import (
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func unitNames(result *Result) []string {
	var names []string
	for _, u := range result.Clusters[0].Units {
		names = append(names, u.Name)
	}
	return names
}

func TestFilesThatGitIgnoresAreNotInTheWorkingTree(t *testing.T) {
	f := newFixture(t, map[string]string{".gitignore": "*.dec.yaml\nscratch/\n"})
	f.Write(map[string]string{
		"apps/secret.dec.yaml": "a: [", "apps/scratch/values.yaml": "a: [", "apps/new/other.dec.yaml": "a: [",
		"infra/scratch/op.yaml": deployment("a"),
	})
	expect.Equal(t, unitNames(f.review()), []string(nil))

	f.Write(map[string]string{"apps/new/op.yaml": deployment("a"), "apps/tracked.dec.yaml": widget("colour: red")})
	f.Git("add", "--force", "apps/tracked.dec.yaml")
	result := f.review()
	wantFindings(t, result)
	expect.Equal(t, len(result.Clusters[0].Units[0].Changes), 2)

	// Flux would not find a file that is never committed.
	f.Write(map[string]string{"apps/kustomization.yaml": "resources: [op.dec.yaml]", "apps/op.dec.yaml": deployment("a")})
	wantFindings(t, f.review(), "block unchecked:Kustomization/flux-system/apps")
}

func TestAnEntryFolderThatIsAChart(t *testing.T) {
	charts := serveCharts(t, widgetCharts())
	f := newFixture(t, map[string]string{
		"root/Chart.yaml":            "{apiVersion: v2, name: root, version: 0.1.0}",
		"root/values.yaml":           "team: shop\nversion: 1.0.0\n",
		"root/templates/widget.yaml": widget("colour: red"),
		"root/templates/op.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: op, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: ops}
  source: {chart: widget, targetRevision: {{ .Values.version }}, repoURL: '` + charts.URL + "'}\n",
	})
	f.request.Paths = []string{filepath.Join(f.Dir, "root")}
	f.request.AllowHosts = []string{charts.Listener.Addr().String()}
	f.Write(map[string]string{"root/values.yaml": "team: shop\nversion: 2.0.0\n"})
	result := f.review()
	wantFindings(t, result, "block "+colourLost)
	expect.Equal(t, result.Findings[0].Position, Position{File: "root/values.yaml", Line: 2})

	f.Write(map[string]string{"root/values.yaml": "version: 1.0.0\n", "root/values-prod.yaml": "version: 2.0.0\n"})
	wantFindings(t, f.review(), "warn unchecked:Folder/root:inputs")
}

func TestAnUnknownVariableWarnsOnlyWhereItBearsOnTheChange(t *testing.T) {
	const warning = "warn unchecked:Kustomization/flux-system/apps:inputs"
	inputs := func(version, ciphertext string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: flux-system}, " +
			"data: {V: " + version + "}}\n" +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: flux-system}, " +
			"stringData: {DOMAIN: 'ENC[AES256_GCM,data:" + ciphertext + "]'}, sops: {mac: a}}\n"
	}
	const postBuild = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}]}"
	const config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {url: 'x.${DOMAIN}'}}"
	charts := serveCharts(t, chartFiles{
		"widget 1.0.0": {"templates/crd.yaml": widgetCRD("size")},
		"widget 2.0.0": {"templates/crd.yaml": widgetCRD("size", "colour")},
	})
	files := map[string]string{
		"clusters/prod/units.yaml": fluxKustomization("infra", "infra", postBuild) +
			fluxKustomization("apps", "apps", postBuild),
		"clusters/prod/vars.yaml": inputs("1.0.0", "old"),
		"infra/charts.yaml":       helmRepository(charts.URL),
		"infra/widget.yaml":       helmReleaseOf("widget", "widget", "${V}"),
		"apps/config.yaml":        config,
		"apps/widget.yaml":        widget("size: big"),
	}
	f := newFixture(t, files)
	change := func(name, content string) *Result {
		f.Write(files)
		f.Write(map[string]string{name: content})
		return f.review()
	}
	bumped := change("clusters/prod/vars.yaml", inputs("2.0.0", "old"))
	wantFindings(t, bumped)
	expect.Equal(t, unitNames(bumped), []string{"Folder clusters/prod", "HelmRelease ops/widget"})
	wantFindings(t, change("infra/widget.yaml", helmReleaseOf("widget", "widget", "2.0.0")))

	wantFindings(t, change("clusters/prod/vars.yaml", inputs("1.0.0", "new")), warning)
	wantFindings(t, change("apps/config.yaml", strings.Replace(config, "x.", "y.", 1)), warning)

	files["apps/widget.yaml"] = widget("size: '${DOMAIN}'")
	f.Commit(files)
	wantFindings(t, change("infra/widget.yaml", helmReleaseOf("widget", "widget", "2.0.0")), warning)
	wantFindings(t, change("clusters/prod/vars.yaml", inputs("2.0.0", "old")), warning)
}

func TestADeletedFileIsThePlaceOfTheChangeAndOfItsInstance(t *testing.T) {
	f, _ := widgetFixture(t)
	f.Git("rm", "apps/widget.yaml")
	result := f.review()
	wantFindings(t, result, "warn data-loss:pruned:Widget.example.com")
	expect.Equal(t, result.Findings[0].Position, Position{File: "apps/widget.yaml", Line: 1})
	expect.Equal(t, result.Findings[0].Locations[0].Line, 3)
}

func TestAMoveWithoutADeletionIsNoted(t *testing.T) {
	f := newFixture(t, map[string]string{
		"clusters/prod/units.yaml": fluxKustomization("infra", "infra", "") +
			fluxKustomization("apps", "apps", "dependsOn: [{name: infra}]"),
		"infra/op.yaml": deployment("a"), "apps/widget.yaml": widget("colour: red"),
	})
	f.Git("mv", "apps/widget.yaml", "infra")
	result := f.review()
	wantFindings(t, result)
	expect.Equal(t, unitNames(result), []string{"Kustomization flux-system/apps"})
	expect.Equal(t, result.Clusters[0].Units[0].Notes,
		[]string{"Kustomization flux-system/infra takes over 1 object, without a deletion."})
}

func TestAUnitThatAKustomizationStopsListingIsRemovedThere(t *testing.T) {
	f, _ := widgetFixture(t)
	f.Commit(map[string]string{"infra/kustomization.yaml": "resources:\n- widget.yaml\n- charts.yaml\n"})
	f.Write(map[string]string{"infra/kustomization.yaml": "resources:\n- charts.yaml\n"})
	expect.Equal(t, f.review().Findings[0].Position, Position{File: "infra/kustomization.yaml", Line: 2})
}

func TestEditingASecretInTheRepositoryIsNoLoss(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}, stringData: {token: old-one}}"
	f := newFixture(t, map[string]string{"apps/secret.yaml": secret})
	f.Write(map[string]string{"apps/secret.yaml": strings.Replace(secret, "old", "new", 1)})
	wantFindings(t, f.review())
}
