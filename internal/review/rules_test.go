package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// widgetCRD returns the manifest of a CRD whose spec has the given string fields.
func widgetCRD(fields ...string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {` + strings.Join(fields, ": {type: string}, ") + `: {type: string}}}
`
}

func widget(spec string) string {
	return "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: left, namespace: shop}\nspec: {" + spec + "}\n"
}

const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"

func deployment(app string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: shop}
spec:
  selector: {matchLabels: {app: %s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: op, image: "op:1"}]}
`, app)
}

func annotated(manifest, annotation string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
}

// testUnit describes one side of a unit. By default it prunes, and takes its objects along when it is deleted.
type testUnit struct {
	kind          gitops.Kind
	name, spec    string
	objects, crds []string
	change        func(*side)
}

func (u testUnit) side(t *testing.T, digest string) *side {
	t.Helper()
	parse := func(manifests ...string) (objects []*kube.Object) {
		for _, manifest := range manifests {
			o := &kube.Object{}
			expect.NoError(t, yaml.Unmarshal([]byte(manifest), &o.Object))
			objects = append(objects, o)
		}
		return objects
	}
	s := &side{rendered: true, Unit: &gitops.Unit{
		ID: gitops.ID{Kind: u.kind, Namespace: "ops", Name: u.name}, Digest: digest,
		At: gitops.Position{File: u.name + ".yaml", Line: 1}, Object: parse("spec: {" + u.spec + "}")[0],
		Settings: gitops.Settings{Prune: true, Cascade: true},
	}}
	s.Objects, s.CRDs = parse(u.objects...), parse(u.crds...)
	if u.kind == gitops.HelmRelease {
		s.Chart = "widget"
		s.Release = gitops.HelmSettings{
			Name: u.name, ReinstallOnChartRename: true, InstallCRDs: gitops.CreateCRDs, UpgradeCRDs: gitops.CreateCRDs,
		}
	}
	if u.change != nil {
		u.change(s)
	}
	return s
}

func (u testUnit) with(change func(*side)) testUnit {
	u.change = change
	return u
}

func kustomization(name string, objects ...string) testUnit {
	return testUnit{kind: gitops.Kustomization, name: name, objects: objects}
}

func application(name string, objects ...string) testUnit {
	return testUnit{kind: gitops.Application, name: name, objects: objects}
}

func helmRelease(objects ...string) testUnit {
	return testUnit{kind: gitops.HelmRelease, name: "op", objects: objects}
}

func withCRDsFolder(crd string, policy gitops.CRDPolicy) testUnit {
	u := testUnit{kind: gitops.HelmRelease, name: "op", crds: []string{crd}}
	return u.with(func(s *side) { s.Release.UpgradeCRDs = policy })
}

// judge returns the severity and the ID of every finding but those about schemas, which the rules do not affect.
func judge(t *testing.T, before, after, unchanged []testUnit) []string {
	t.Helper()
	pairs := newPairing(nil, nil)
	put := func(units []testUnit, digest string, sideOf func(*pair) **side) {
		for _, u := range units {
			s := u.side(t, digest)
			pairs.add([]*gitops.Unit{s.Unit}, sideOf)
			*sideOf(pairs.of[s.Unit]) = s
		}
	}
	put(before, "old", beforeOf)
	put(after, "new", afterOf)
	put(unchanged, "same", beforeOf)
	put(unchanged, "same", afterOf)
	result, err := newComparison(&reviewer{}, pairs).review(t.Context(), "prod")
	expect.NoError(t, err)
	var found []string
	for _, u := range result.Units {
		for _, f := range u.Findings {
			if f.Check != check.SchemaChange {
				found = append(found, fmt.Sprint(f.Severity, " ", f.ID))
			}
		}
	}
	slices.Sort(found)
	return found
}

type ruleTest struct {
	name                     string
	before, after, unchanged []testUnit
	want                     []string
}

func runRuleTests(t *testing.T, tests []ruleTest) {
	t.Helper()
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			expect.Equal(t, judge(t, test.before, test.after, test.unchanged), test.want)
		})
	}
}

type units = []testUnit

const (
	crdDeleted  = "block data-loss:CustomResourceDefinition/widgets.example.com"
	colourLost  = "data-loss:widgets.example.com:spec.colour"
	unwatched   = "warn unreconciled:widgets.example.com"
	fluxKeep    = "kustomize.toolkit.fluxcd.io/prune: disabled"
	helmKeep    = "helm.sh/resource-policy: keep"
	shopDeleted = "block data-loss:Namespace/shop"
)

func noPruning(s *side) { s.Prune, s.Cascade = false, false }

func TestWhatEachToolDeletes(t *testing.T) {
	crd, apps := widgetCRD("colour"), units{kustomization("apps", widget("colour: red"))}
	runRuleTests(t, []ruleTest{
		{
			name: "Flux prunes a CRD", before: units{kustomization("op", crd)}, after: units{kustomization("op")},
			unchanged: apps, want: []string{crdDeleted},
		},
		{
			name:   "the cluster may have instances that the repository lacks",
			before: units{kustomization("op", crd)}, after: units{kustomization("op")}, want: []string{crdDeleted},
		},
		{
			name: "without pruning the CRD stays", unchanged: apps, want: []string{unwatched},
			before: units{kustomization("op", crd).with(noPruning)}, after: units{kustomization("op").with(noPruning)},
		},
		{
			name: "pruning is turned off too late", want: []string{crdDeleted},
			before: units{kustomization("op", crd)}, after: units{kustomization("op").with(noPruning)},
		},
		{
			name: "Flux respects its own mark", unchanged: apps, want: []string{unwatched},
			before: units{kustomization("op", annotated(crd, fluxKeep))}, after: units{kustomization("op")},
		},
		{
			name: "a Kustomization ignores Helm's mark", want: []string{crdDeleted},
			before: units{kustomization("op", annotated(crd, helmKeep))}, after: units{kustomization("op")},
		},
		{
			name: "Helm ignores Flux's mark", want: []string{crdDeleted},
			before: units{helmRelease(annotated(crd, fluxKeep))}, after: units{helmRelease()},
		},
		{
			name: "a CRD moves from the templates to crds/", want: []string{crdDeleted},
			before: units{helmRelease(crd)}, after: units{withCRDsFolder(crd, gitops.CreateReplaceCRDs)},
		},
		{
			name: "a CRD leaves crds/", unchanged: apps, want: []string{unwatched},
			before: units{withCRDsFolder(crd, gitops.CreateReplaceCRDs)}, after: units{helmRelease()},
		},
		{
			name: "Argo CD prunes a Namespace and no CRD", unchanged: apps, want: []string{shopDeleted, unwatched},
			before: units{application("op", crd, namespace)}, after: units{application("op")},
		},
		{
			name:   "Argo CD's mark against pruning",
			before: units{application("op", annotated(namespace, syncOptionsAnnotation+": Prune=false"))},
			after:  units{application("op")},
		},
		{
			name:   "that mark does not survive the Application",
			before: units{application("op", annotated(namespace, syncOptionsAnnotation+": Prune=false"))},
			want:   []string{shopDeleted, "warn removed-unit:Application/ops/op"},
		},
		{
			name: "a removed release is uninstalled", before: units{helmRelease(crd)},
			want: []string{crdDeleted, "warn removed-unit:HelmRelease/ops/op"},
		},
		{
			name: "a removed unit leaves its objects", before: units{kustomization("op", namespace).with(noPruning)},
			want: []string{"warn removed-unit:Kustomization/ops/op"},
		},
		{
			name: "an author deletes an instance", before: apps, after: units{kustomization("apps")},
			want: []string{"warn data-loss:pruned:Widget.example.com"},
		},
		{
			name: "a chart drops its own instance", want: []string{"block data-loss:pruned:Widget.example.com"},
			before: units{helmRelease(crd, widget("colour: red"))}, after: units{helmRelease(crd)},
		},
	})
}

func TestMovesBetweenUnits(t *testing.T) {
	crd := widgetCRD("colour")
	waitsFor := func(u testUnit, other string) testUnit {
		u.spec = "dependsOn: [{name: " + other + "}]"
		return u
	}
	runRuleTests(t, []ruleTest{
		{
			name:   "the old unit does not prune",
			before: units{kustomization("a", crd).with(noPruning)},
			after:  units{kustomization("a").with(noPruning), kustomization("b", crd)},
		},
		{
			name: "the two units race", want: []string{"warn moved-object:Kustomization/ops/a:b"},
			before: units{kustomization("a", crd)}, after: units{kustomization("a"), kustomization("b", crd)},
		},
		{
			name:   "the new unit goes first",
			before: units{kustomization("a", crd)}, after: units{waitsFor(kustomization("a"), "b"), kustomization("b", crd)},
		},
		{
			name: "the old unit goes first", want: []string{crdDeleted, "warn moved-object:Kustomization/ops/a:b"},
			before: units{kustomization("a", crd)}, after: units{kustomization("a"), waitsFor(kustomization("b", crd), "a")},
		},
		{
			name: "Helm deletes whatever it had", want: []string{crdDeleted, "warn moved-object:HelmRelease/ops/op:b"},
			before: units{helmRelease(crd)}, after: units{helmRelease(), kustomization("b", crd)},
		},
		{
			name: "an instance is torn down", want: []string{"block moved-object:HelmRelease/ops/op:b"},
			before: units{helmRelease(widget(""))}, after: units{helmRelease(), kustomization("b", widget(""))},
		},
		{
			name:   "Helm keeps what is marked",
			before: units{helmRelease(annotated(crd, helmKeep))}, after: units{helmRelease(), kustomization("b", crd)},
		},
		{
			name: "a CRD that moves is still compared", want: []string{"block " + colourLost},
			before: units{application("a", crd)}, after: units{application("b", widgetCRD("color"))},
			unchanged: units{application("apps", widget("colour: red"))},
		},
	})
}

func TestHelmReleaseRules(t *testing.T) {
	old, next, apps := widgetCRD("colour"), widgetCRD("color"), units{kustomization("apps", widget("colour: red"))}
	const reinstalled, stale = "block reinstall:HelmRelease/ops/op", "warn stale-crd:widgets.example.com"
	changed := func(change func(*side)) units { return units{helmRelease().with(change)} }
	skipped := func(crd string) testUnit {
		return withCRDsFolder(crd, "").with(func(s *side) {
			s.Release.InstallCRDs, s.Release.UpgradeCRDs = gitops.SkipCRDs, gitops.SkipCRDs
		})
	}
	runRuleTests(t, []ruleTest{
		{
			name: "release name", want: []string{crdDeleted, reinstalled}, before: units{helmRelease(old)},
			after: units{helmRelease(old).with(func(s *side) { s.Release.Name = "other" })},
		},
		{
			name: "target namespace", want: []string{reinstalled}, before: changed(nil),
			after: changed(func(s *side) { s.Release.TargetNamespace = "other" }),
		},
		{
			name: "storage namespace", want: []string{reinstalled}, before: changed(nil),
			after: changed(func(s *side) { s.Release.StorageNamespace = "other" }),
		},
		{
			name: "chart name", want: []string{reinstalled}, before: changed(nil),
			after: changed(func(s *side) { s.Chart = "other" }),
		},
		{
			name: "chart name, updated in place", before: changed(nil),
			after: changed(func(s *side) { s.Chart, s.Release.ReinstallOnChartRename = "other", false }),
		},
		{
			name: "only the chart's folder is renamed", before: changed(nil),
			after: changed(func(s *side) { s.Release.Chart = "other" }),
		},
		{
			name: "CreateReplace", unchanged: apps, want: []string{"block " + colourLost},
			before: units{withCRDsFolder(old, gitops.CreateCRDs)}, after: units{withCRDsFolder(next, gitops.CreateReplaceCRDs)},
		},
		{
			name: "Create", unchanged: apps, want: []string{"block " + colourLost, stale},
			before: units{withCRDsFolder(old, gitops.CreateCRDs)}, after: units{withCRDsFolder(next, gitops.CreateCRDs)},
		},
		{
			name: "Skip", unchanged: apps, want: []string{"warn " + colourLost, stale},
			before: units{withCRDsFolder(old, gitops.SkipCRDs)}, after: units{withCRDsFolder(next, gitops.SkipCRDs)},
		},
		{
			name: "another unit has the skipped CRD", before: units{skipped(old)}, after: units{skipped(next)},
			unchanged: units{kustomization("crds", next)},
		},
		{
			name: "that unit lags behind", before: units{skipped(old)}, after: units{skipped(next)},
			unchanged: units{kustomization("crds", old)}, want: []string{stale},
		},
	})
}

func TestWritesThatTheToolFailsOn(t *testing.T) {
	large := strings.Replace(widgetCRD("colour"), "type: object\n", "type: object\n        description: "+
		strings.Repeat("x", 270_000)+"\n", 1)
	forced := kustomization("op", deployment("b"))
	forced.spec = "force: true"
	runRuleTests(t, []ruleTest{
		{name: "a large CRD", after: units{application("op", large)}, want: []string{"warn large-crd:widgets.example.com"}},
		{name: "a small CRD", after: units{application("op", widgetCRD("colour"))}},
		{name: "a large CRD under Flux", after: units{kustomization("op", large)}},
		{name: "a large CRD that stays", before: units{application("op", large)}, after: units{application("op", large)}},
		{name: "server-side", after: units{application("op", large).with(func(s *side) { s.ServerSideApply = true })}},
		{name: "replaced", after: units{application("op", annotated(large, syncOptionsAnnotation+": Replace=true"))}},
		{
			name: "an immutable field", want: []string{"block rejected:Deployment/shop/op"},
			before: units{helmRelease(deployment("a"))}, after: units{helmRelease(deployment("b"))},
		},
		{
			name: "an immutable field, forced", want: []string{"warn recreate:Deployment/shop/op"},
			before: units{kustomization("op", deployment("a"))}, after: units{forced},
		},
	})
}

func TestInstancesAreThoseOfTheWorkingTree(t *testing.T) {
	old := widgetCRD("colour")
	required := strings.Replace(widgetCRD("color"), "spec: {type: object,", "spec: {type: object, required: [color],", 1)
	v2 := func(manifest string) string {
		return strings.NewReplacer("name: v1", "name: v2", "example.com/v1", "example.com/v2").Replace(manifest)
	}
	before := units{helmRelease(old), kustomization("apps", widget("colour: red"))}
	broken := kustomization("apps").with(func(s *side) { s.failure = errors.New("no chart") })
	runRuleTests(t, []ruleTest{
		{
			name: "migrated with the bump", before: before,
			after: units{helmRelease(required), kustomization("apps", widget("color: red"))},
		},
		{
			name: "migrated wrongly", before: before,
			after: units{helmRelease(widgetCRD("color")), kustomization("apps", widget("kolor: red"))},
			want:  []string{"block invalid-instance:widgets.example.com:Widget/shop/left"},
		},
		{
			name: "left at a dropped version", before: before[:1], after: units{helmRelease(v2(old))}, unchanged: before[1:],
			want: []string{"block stored-version:widgets.example.com:v1", "block unserved-version:widgets.example.com:v1"},
		},
		{
			name: "on another cluster", before: before[:1], after: units{helmRelease(required)},
			unchanged: units{before[1].with(func(s *side) { s.Destination = "edge" })},
			want:      []string{"warn unchecked:HelmRelease/ops/op:destination"},
		},
		{
			name: "on another cluster with its own CRD", before: before[:1], after: units{helmRelease(required)},
			unchanged: units{kustomization("edge", old, widget("colour: red")).with(func(s *side) { s.Destination = "edge" })},
		},
		{
			name: "in a unit that does not expand", before: before[:1], after: units{helmRelease(required)},
			unchanged: units{broken}, want: []string{"block unchecked:Kustomization/ops/apps"},
		},
		{name: "no CRD changes", before: before[:1], after: before[:1], unchanged: units{broken}},
	})
}
