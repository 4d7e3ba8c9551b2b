package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

const (
	oldField   = "properties: {colour: {type: string}}"
	newField   = "properties: {color: {type: string}}"
	bothFields = "properties: {colour: {type: string}, color: {type: string}}"

	deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: ns}, spec: {%s}}"
	webhook    = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
  webhooks: [{name: a, failurePolicy: %s, rules: [{apiGroups: [example.com], resources: [widgets], operations: [UPDATE]}]}]}`
)

// upgrade describes an upgrade whose rules move spec.colour to spec.color, on a cluster that has one Widget.
type upgrade struct {
	// nextSchema is the spec schema of the new CRD. The live CRD has oldField.
	nextSchema string
	// instanceSpec is the Widget's spec. If it is empty, the Widget has a colour.
	instanceSpec string
	// objects are in both releases and in the cluster. If it is nil, there is one Deployment.
	objects   []string
	noWait    bool
	requested bool
	crdsOnly  bool
	forbidden []string
}

func (u upgrade) input(t *testing.T) Input {
	t.Helper()
	if u.objects == nil {
		u.objects = []string{fmt.Sprintf(deployment, "replicas: 1")}
	}
	release := func(version, schema string) source.Release {
		definition := checktest.CRD(t, "example.com", checktest.Version{Spec: schema})
		return source.Release{Version: version, Objects: append(checktest.Objects(t, u.objects...), definition)}
	}
	base, next := release("1.0.0", oldField), release("2.0.0", u.nextSchema)
	live := map[kube.ID]*kube.Object{}
	for _, o := range base.Objects {
		live[kube.IDOf(o)] = merge.Labelled(o, "op")
	}
	draft := plan.NewDraft(plan.Input{
		Installation: "op", Operation: plan.Upgrade, Options: plan.Options{NoWait: u.noWait}, Release: next,
		Past: plan.Past{Base: &base, Recorded: true, Applied: true}, Live: live,
		APIs: kube.Assume(base.Objects).After(base.Objects),
	})

	rules, err := migration.Parse("rules", []byte(`{format: 1, group: example.com, kind: Widget,
  steps: [{version: 2.0.0, do: [{move: spec.colour, to: spec.color}]}]}`))
	expect.NoError(t, err)
	p := &preview.Preview{}
	p.Migration, err = preview.NewMigration(rules, "", base, next)
	expect.NoError(t, err)
	p.Live, err = crd.Parse(base.Objects[len(u.objects)])
	expect.NoError(t, err)
	p.Next, err = crd.Parse(next.Objects[len(u.objects)])
	expect.NoError(t, err)
	p.Rewrite(t.Context(), checktest.Widget(t, "example.com/v1", "one", "spec: "+cmp.Or(u.instanceSpec, "{colour: red}")))
	return Input{
		Draft: draft, Previews: []*preview.Preview{p}, Webhooks: Webhooks{Forbidden: u.forbidden},
		Requested: u.requested, CRDsOnly: u.crdsOnly,
	}
}

// kinds lists the kinds of a schedule's steps in order, with "crds" and "workloads" where the plan writes those.
func kinds(s plan.Schedule) string {
	crds := plan.Step{Kind: "crds"}
	if len(s.TransitionalCRDs) > 0 {
		crds.Kind = "transitional-crds"
	}
	var all []plan.StepKind
	for _, step := range slices.Concat(
		s.First, []plan.Step{crds}, s.AfterCRDs, []plan.Step{{Kind: "workloads"}}, s.AfterWorkloads, s.Last,
	) {
		all = append(all, step.Kind)
	}
	return fmt.Sprint(all)
}

func TestBuildDecidesWhenInstancesAreRewritten(t *testing.T) {
	t.Parallel()
	const (
		stopped = "[save transitional-crds stop migrate verify define workloads start]"
		last    = "[save crds workloads migrate]"
	)
	cannotStop := []string{"block data-loss:migration one"}
	operator := fmt.Sprintf(deployment, "replicas: 1")
	for _, test := range []struct {
		name         string
		upgrade      upgrade
		wantSteps    string
		wantFindings []string
	}{
		{name: "the new CRD keeps the old field", upgrade: upgrade{nextSchema: bothFields}, wantSteps: last},
		{name: "the new CRD drops the old field", upgrade: upgrade{nextSchema: newField}, wantSteps: stopped},
		{
			name:      "no instance uses the dropped field",
			upgrade:   upgrade{nextSchema: newField, instanceSpec: "{}"},
			wantSteps: last,
		},
		{
			name:      "--no-wait skips a migration that only records the version",
			upgrade:   upgrade{nextSchema: newField, instanceSpec: "{}", noWait: true},
			wantSteps: "[crds workloads]",
		},
		{
			name:      "--no-wait does not skip a requested migration",
			upgrade:   upgrade{nextSchema: newField, instanceSpec: "{}", noWait: true, requested: true},
			wantSteps: last,
		},
		{
			name:      "a webhook that fails closed keeps the operator running",
			upgrade:   upgrade{nextSchema: newField, objects: []string{operator, fmt.Sprintf(webhook, "Fail")}},
			wantSteps: last, wantFindings: cannotStop,
		},
		{
			name:      "a webhook that fails open does not",
			upgrade:   upgrade{nextSchema: newField, objects: []string{operator, fmt.Sprintf(webhook, "Ignore")}},
			wantSteps: stopped,
		},
		{
			name:      "a paused Deployment would start its old pods",
			upgrade:   upgrade{nextSchema: newField, objects: []string{fmt.Sprintf(deployment, "paused: true")}},
			wantSteps: last, wantFindings: cannotStop,
		},
		{
			name:      "another tool upgrades the workloads",
			upgrade:   upgrade{nextSchema: newField, crdsOnly: true},
			wantSteps: last, wantFindings: cannotStop,
		},
		{
			name:      "webhooks cannot be listed",
			upgrade:   upgrade{nextSchema: newField, forbidden: []string{"validatingwebhookconfigurations"}},
			wantSteps: stopped, wantFindings: []string{"warn unchecked:webhooks"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s, err := Build(test.upgrade.input(t))
			expect.NoError(t, err)
			expect.Equal(t, kinds(s.Steps), test.wantSteps)
			expect.Equal(t, checktest.Brief(s.Findings), test.wantFindings)
		})
	}
}

func TestBuildPlacesAStorageMigration(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name  string
		early bool
		want  string
	}{
		{name: "after the old operator is gone", want: "[transitional-crds workloads define store trim define]"},
		{
			name: "also while the old operator's webhook runs", early: true,
			want: "[transitional-crds store workloads define store trim define]",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			in := upgrade{nextSchema: bothFields}.input(t)
			live := in.Previews[0].Live.Object
			storage := &check.StorageMigration{Target: "v1", Serving: live, Retired: live, Early: test.early}
			in.Previews, in.Impacts = nil, []check.Impact{{CRD: kube.IDOf(live), Storage: storage}}
			s, err := Build(in)
			expect.NoError(t, err)
			expect.Equal(t, kinds(s.Steps), test.want)
		})
	}
}
