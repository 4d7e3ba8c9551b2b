package review

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAnEditedInstanceIsValidatedWithTheCRDOfAnUnchangedChart(t *testing.T) {
	f, _ := widgetFixture(t)
	f.Write(map[string]string{"apps/widget.yaml": widget("colour: blue")})
	wantFindings(t, f.review())

	f.Write(map[string]string{"apps/widget.yaml": widget("kolor: blue")})
	result := f.review()
	wantFindings(t, result, "block invalid-instance:widgets.example.com:Widget/shop/left")
	expect.Equal(t, result.Findings[0].Locations[0].File, "apps/widget.yaml")

	f.request.Offline, f.request.CacheDir = true, t.TempDir()
	expect.Equal(t, f.review().Clusters[0].Units[0].Notes,
		[]string{"The review has no CRD for Widget.example.com, so it did not validate 1 changed instance."})
}

func TestTheCacheForgetsWhatAChartDeploysWhenItsRangeMovesOn(t *testing.T) {
	versions := widgetCharts()
	versions["shop 1.0.0"] = map[string]string{"templates/a.yaml": namespace}
	charts := serveCharts(t, versions)
	f := newFixture(t, map[string]string{
		"infra/charts.yaml": helmRepository(charts.URL), "infra/widget.yaml": helmReleaseOf("widget", "widget", "1.0.0"),
		"infra/shop.yaml": helmReleaseOf("shop", "shop", "1.x"),
	})
	f.bump("2.0.0")
	wantFindings(t, f.review())
	wantFindings(t, f.review())

	versions["shop 1.1.0"] = map[string]string{"templates/a.yaml": widget("colour: red")}
	newer := serveCharts(t, versions)
	charts.Config.Handler = newer.Config.Handler
	wantFindings(t, f.review(), "block "+colourLost)
	wantFindings(t, f.review(), "block "+colourLost)
}

func TestAUnitInAnUnchangedChartMayHaveChanged(t *testing.T) {
	versions := widgetCharts()
	versions["shop 1.0.0"] = map[string]string{"templates/a.yaml": fluxKustomization("shop", "shop", "")}
	charts := serveCharts(t, versions)
	f := newFixture(t, map[string]string{
		"infra/charts.yaml": helmRepository(charts.URL), "infra/widget.yaml": helmReleaseOf("widget", "widget", "1.0.0"),
		"infra/shop.yaml": helmReleaseOf("shop", "shop", "1.0.0"), "shop/op.yaml": deployment("a"),
	})
	f.Write(map[string]string{"shop/op.yaml": deployment("b")})
	expect.Equal(t, f.review().Unread, []string{"shop/op.yaml"})

	f.bump("2.0.0")
	wantFindings(t, f.review(), "block rejected:Deployment/shop/op")
}

func TestChangedFilesThatNoUnitReadsAreListed(t *testing.T) {
	f := newFixture(t, map[string]string{
		".sourceignore": "hidden.yaml", ".gitignore": "scratch.yaml", "other/same.yaml": "a: 1",
		"other/edited.yaml": "a: 1", "other/gone.yaml": "a: 1", "shared/op.yaml": deployment("a"),
	})
	expect.NoError(t, os.Symlink("../shared/op.yaml", filepath.Join(f.Dir, "apps", "op.yaml")))
	f.Commit(nil)
	f.Git("rm", "other/gone.yaml")
	f.Write(map[string]string{
		"apps/hidden.yaml": widget(""), "other/edited.yaml": "a: 2", "other/scratch.yaml": "", "README.md": "",
		"shared/op.yaml": deployment("b"),
	})
	result := f.review()
	expect.Equal(t, result.Unread, []string{"apps/hidden.yaml", "other/edited.yaml", "other/gone.yaml"})
	wantFindings(t, result, "block rejected:Deployment/shop/op")
}

func TestLinksThatLeadNowhereAreAlikeInBothRevisions(t *testing.T) {
	f := newFixture(t, map[string]string{"infra/a.yaml": namespace})
	for name, target := range map[string]string{"apps/loop.yaml": "loop.yaml", "infra/out.yaml": "../../a.yaml"} {
		expect.NoError(t, os.Symlink(target, filepath.Join(f.Dir, name)))
	}
	f.Commit(nil)
	result := f.review()
	wantFindings(t, result)
	expect.Equal(t, len(result.Clusters[0].Unexpanded), 2)
}

func TestAMoveToAnotherTagOfThisRepositoryIsUnchecked(t *testing.T) {
	app := func(revision string) map[string]string {
		return map[string]string{"clusters/prod/units.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\n" +
			"metadata: {name: apps, namespace: argocd}\nspec: {destination: {name: in-cluster}, source: " +
			"{path: apps, repoURL: 'https://git.example.invalid/fleet', targetRevision: " + revision + "}}\n"}
	}
	f := newFixture(t, app("v1.0.0"))
	f.Git("remote", "add", "origin", "https://git.example.invalid/fleet")
	f.Write(app("v2.0.0"))
	wantFindings(t, f.review(),
		"block unchecked:Application/argocd/apps:revision", "warn unchecked:Application/argocd/apps:inputs")
}

func TestDeprecatedFieldsOfKustomizeAreBuilt(t *testing.T) {
	f := newFixture(t, map[string]string{
		"apps/kustomization.yaml": "{resources: [op.yaml], commonLabels: {team: a}, patchesStrategicMerge: [patch.yaml]}",
		"apps/op.yaml":            deployment("a"), "apps/patch.yaml": deployment("a"),
	})
	f.Write(map[string]string{"apps/patch.yaml": deployment("b")})
	wantFindings(t, f.review(), "block rejected:Deployment/shop/op")
}

func TestShippedRulesMigrateNothingAndAreOfferedAsACommand(t *testing.T) {
	const rules = `{apiVersion: v1, kind: ConfigMap, data: {r: "{format: 1, group: example.com, kind: Widget, ` +
		`steps: [{version: 2.0.0, do: [{move: spec.colour, to: spec.color}, {convert: {version: v2}}]}]}"},
  metadata: {name: rules, namespace: ops, labels: {opgrade.dev/migrations: 'true'}}}`
	const optional = "{{ if .Values.rules }}\n" + rules + "\n{{ end }}"
	v2 := strings.Replace(widgetCRD("color"), "name: v1", "name: v2", 1)
	charts := serveCharts(t, chartFiles{
		"widget 1.0.0": {"templates/crd.yaml": widgetCRD("colour")},
		"widget 2.0.0": {"templates/crd.yaml": v2, "templates/rules.yaml": rules},
		"widget 2.1.0": {"templates/crd.yaml": v2, "templates/rules.yaml": optional},
		"widget 2.2.0": {"templates/crd.yaml": widgetCRD("color"), "templates/rules.yaml": rules},
	})
	const migrate = "opgrade instances migrate -f apps/widget.yaml --rules "
	helm := "helm template widget widget --repo " + charts.URL + " --version "
	release := func(version string) string { return helmReleaseOf("widget", "widget", version) }
	for _, c := range []struct{ name, before, after, want string }{
		{
			name: "chart", before: release("1.0.0"), after: release("2.0.x"),
			want: helm + "2.0.0 | " + migrate + "- --from 1.0.0 --to 2.0.0 --write",
		},
		{
			name: "chart that needs values", before: release("1.0.0"), after: release("2.1.0") + "  values: {rules: true}",
			want: helm + "2.1.0 --set-json rules=true | " + migrate + "- --from 1.0.0 --to 2.1.0 --write",
		},
		{
			name: "chart with values from a Secret", before: release("1.0.0"),
			after: release("2.1.0") + "  valuesFrom: [{kind: Secret, name: v}]\n---\n{apiVersion: v1, kind: Secret, " +
				"metadata: {name: v, namespace: ops}, stringData: {values.yaml: '{rules: true, pin: 123}'}}",
			want: helm + "2.1.0 -f VALUES | " + migrate + "- --from 1.0.0 --to 2.1.0 --write",
		},
		{
			name: "manifests", before: widgetCRD("colour"), after: v2 + "---\n" + rules,
			want: migrate + "./infra/op.yaml --from 0.0.0 --to 2.0.0 --write",
		},
		{name: "rules that convert to no served version", before: release("1.0.0"), after: release("2.2.0")},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, map[string]string{
				"infra/charts.yaml": helmRepository(charts.URL), "infra/op.yaml": c.before,
				"apps/widget.yaml": widget("colour: red"),
			})
			f.Write(map[string]string{"infra/op.yaml": c.after})
			result, command := f.review(), ""
			for _, finding := range result.Findings {
				if _, after, found := strings.Cut(finding.Fix, "the rules convert the files: `"); found {
					command = strings.TrimSuffix(after, "`")
				}
			}
			expect.Equal(t, command, c.want)
			left := kube.ID{Group: "example.com", Kind: "Widget", Namespace: "shop", Name: "left"}
			if !slices.ContainsFunc(result.Findings, func(f Finding) bool {
				return f.Severity == check.Block && slices.Contains(f.Objects, left)
			}) {
				t.Errorf("the instance counts as migrated: %+v", result.Findings)
			}
		})
	}
}
