package review

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func widgetCharts() chartFiles {
	return chartFiles{
		"widget 1.0.0": {"templates/crd.yaml": widgetCRD("colour")},
		"widget 1.0.1": {"templates/crd.yaml": widgetCRD("colour"), "templates/op.yaml": deployment("a")},
		"widget 2.0.0": {"templates/crd.yaml": widgetCRD("color")},
	}
}

func widgetFixture(t *testing.T) (*fixture, *chartRepository) {
	t.Helper()
	charts := serveCharts(t, widgetCharts())
	return newFixture(t, map[string]string{
		"infra/charts.yaml": helmRepository(charts.URL), "infra/widget.yaml": helmReleaseOf("widget", "widget", "1.0.0"),
		"apps/widget.yaml": "# The left one.\n---\n" + widget("colour: red"),
	}), charts
}

func (f *fixture) bump(version string) {
	f.Write(map[string]string{"infra/widget.yaml": helmReleaseOf("widget", "widget", version)})
}

// wantFindings compares a review's blocks and warnings, each as "SEVERITY ID".
func wantFindings(t *testing.T, result *Result, want ...string) {
	t.Helper()
	var got []string
	for _, f := range result.Findings {
		if f.Severity != check.Info && f.Check != check.SchemaChange && f.Check != check.SkippedVersion {
			got = append(got, fmt.Sprint(f.Severity, " ", f.ID))
		}
	}
	expect.Equal(t, got, want)
	if t.Failed() {
		t.Fatalf("%+v", result.Findings)
	}
}

func TestABumpNamesItsLineAndTheInstanceThatItBreaks(t *testing.T) {
	f, _ := widgetFixture(t)
	expect.Equal(t, f.review().Clusters, []Cluster{{Path: "clusters/prod", Units: []Unit{}, Unchanged: 4}})

	f.bump("2.0.0")
	result := f.review()
	wantFindings(t, result, "block "+colourLost)
	expect.Equal(t, result.Findings[0].Position, Position{File: "infra/widget.yaml", Line: bumpLine})
	left := kube.ID{Group: "example.com", Kind: "Widget", Namespace: "shop", Name: "left"}
	expect.Equal(t, result.Findings[0].Locations, []kube.Location{{Object: left, File: "apps/widget.yaml", Line: 3}})
	expect.Equal(t, len(result.Clusters[0].Units), 1)

	f.request.Overrides.Accept = []string{colourLost}
	expect.Equal(t, f.review().Blocked, false)
}

func TestArgoCDApplications(t *testing.T) {
	charts := serveCharts(t, widgetCharts())
	app := func(name, source string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + name + ", namespace: argocd}\n" +
			"spec:\n  destination: {name: in-cluster, namespace: ops}\n  source: {" + source + "}\n"
	}
	operator := app("op", "chart: widget, targetRevision: 1.0.0, repoURL: '"+charts.URL+"'")
	f := newFixture(t, map[string]string{
		"clusters/prod/units.yaml": app("apps", "path: apps, repoURL: 'https://git.example.invalid/fleet'"),
		"clusters/prod/op.yaml":    operator, "apps/widget.yaml": widget("colour: red"),
	})
	f.Git("remote", "add", "origin", "git@git.example.invalid:fleet.git")
	f.Write(map[string]string{"clusters/prod/op.yaml": strings.Replace(operator, "1.0.0", "2.0.0", 1)})
	result := f.review()
	wantFindings(t, result, "block "+colourLost)
	expect.Equal(t, result.Findings[0].Position, Position{File: "clusters/prod/op.yaml", Line: 6})
}

func TestWhatCannotBeSeenIsUnchecked(t *testing.T) {
	const unchecked = "unchecked:HelmRelease/ops/widget"
	f, charts := widgetFixture(t)
	f.bump("1.0.1")
	f.request.Offline = true
	wantFindings(t, f.review(), "block "+unchecked)
	expect.Equal(t, charts.requests.Load(), int32(0))

	f.request.Offline = false
	wantFindings(t, f.review())
	f.request.Offline = true
	wantFindings(t, f.review())

	// The units below one that fails are not taken for removed.
	f.Write(map[string]string{"infra/kustomization.yaml": "resources: [missing.yaml]"})
	wantFindings(t, f.review(), "block unchecked:Kustomization/flux-system/infra")
	f.request.Overrides.Accept = []string{"unchecked"}
	expect.Equal(t, f.review().Blocked, false)
}

func TestOnlyTheTargetBranchChoosesHosts(t *testing.T) {
	f, _ := widgetFixture(t)
	other := serveCharts(t, widgetCharts())
	f.Git("checkout", "-b", "change")
	f.Commit(map[string]string{"infra/charts.yaml": helmRepository(other.URL)})
	wantFindings(t, f.review(), "block unchecked:HelmRelease/ops/widget")
	expect.Equal(t, other.requests.Load(), int32(0))

	f.request.AllowHosts = []string{other.Listener.Addr().String()}
	wantFindings(t, f.review())
}

func TestAnEntryFolderThatIsNewOrGone(t *testing.T) {
	f, _ := widgetFixture(t)
	prod, edge := f.request.Paths[0], filepath.Join(f.Dir, "clusters", "edge")
	f.request.Paths = []string{edge}
	_, err := Run(t.Context(), f.request)
	expect.Error(t, err, "clusters/edge", "neither")

	expect.NoError(t, os.Rename(prod, edge))
	added := f.review()
	wantFindings(t, added)
	expect.Equal(t, added.Clusters[0].Units[0].Status, Added)

	f.request.Paths = []string{prod}
	removed := f.review()
	expect.Equal(t, removed.Clusters[0].Units[0].Status, Removed)
	expect.Equal(t, removed.Blocked, true)
}

func TestASecretStaysHiddenWhereverItIsCopiedTo(t *testing.T) {
	secret := func(value string) string {
		return fluxKustomization("apps", "apps", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}") +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: flux-system}, stringData: {TOKEN: " + value + "}}"
	}
	f := newFixture(t, map[string]string{
		"clusters/prod/units.yaml": secret("hunter-old"),
		"apps/config.yaml":         "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {url: 'x/${TOKEN}'}}",
		"apps/named.yaml":          "{apiVersion: v1, kind: ConfigMap, metadata: {name: '${TOKEN}', namespace: shop}}",
	})
	f.Write(map[string]string{"clusters/prod/units.yaml": secret("hunter-new")})
	printed, err := json.Marshal(f.review())
	expect.NoError(t, err)
	if strings.Contains(string(printed), "hunter") || !strings.Contains(string(printed), "x/"+kube.Hidden) {
		t.Errorf("the review shows the Secret, or not the change: %s", printed)
	}
}

func TestAnUnknownVariableWarns(t *testing.T) {
	f := newFixture(t, map[string]string{
		"clusters/prod/units.yaml": fluxKustomization("apps", "apps", "postBuild: {substitute: {KNOWN: a}}"),
	})
	f.Write(map[string]string{"apps/widget.yaml": widget("colour: 'x${UNKNOWN}'")})
	wantFindings(t, f.review(), "warn unchecked:Kustomization/flux-system/apps:inputs")
}

func TestABumpOfAChartWithValuesAndAHookCRD(t *testing.T) {
	chart := func(value, field string) map[string]string {
		return map[string]string{
			"values.yaml":        value + ": 1",
			"templates/crd.yaml": annotated(widgetCRD(field), "helm.sh/hook: 'pre-install,pre-upgrade'"),
			"templates/a.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: a{{ .Values." + value + " }}}}",
		}
	}
	charts := serveCharts(t, chartFiles{"widget 1.0.0": chart("size", "colour"), "widget 2.0.0": chart("count", "color")})
	release := helmReleaseOf("widget", "widget", "1.0.0") + "  values: {size: 2}\n"
	f := newFixture(t, map[string]string{
		"infra/charts.yaml": helmRepository(charts.URL), "infra/widget.yaml": release,
		"apps/widget.yaml": widget("colour: red"),
	})
	f.Write(map[string]string{"infra/widget.yaml": strings.Replace(release, "1.0.0", "2.0.0", 1)})
	wantFindings(t, f.review(), "block "+colourLost, "warn unread-value:size")
}

func TestANewUnitOverwritesTheCRDOfAnUnchangedOne(t *testing.T) {
	f, _ := widgetFixture(t)
	f.Write(map[string]string{"apps/crd.yaml": widgetCRD("color")})
	wantFindings(t, f.review(), "block "+colourLost)
}

func TestAnEntryFolderWithAnUnexpandedUnitListsIt(t *testing.T) {
	f := newFixture(t, map[string]string{"infra/widget.yaml": helmReleaseOf("widget", "widget", "1.0.0")})
	result := f.review()
	wantFindings(t, result)
	expect.Equal(t, result.Clusters[0].Unexpanded[0].Unit, "HelmRelease ops/widget")
}

func TestARemovedReleaseIsUninstalledOnlyIfItsParentPrunesIt(t *testing.T) {
	f, _ := widgetFixture(t)
	const removed = "warn removed-unit:HelmRelease/ops/widget"
	f.Git("rm", "infra/widget.yaml")
	wantFindings(t, f.review(), crdDeleted, removed)

	f.Commit(map[string]string{"infra/widget.yaml": annotated(helmReleaseOf("widget", "widget", "1.0.0"), fluxKeep)})
	f.Git("rm", "infra/widget.yaml")
	wantFindings(t, f.review(), removed, unwatched)
}
