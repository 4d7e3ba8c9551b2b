package upgrade

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// widgetRelease returns a CRD that has one field, and a Deployment that runs the version.
func widgetRelease(t *testing.T, version, property string) source.Release {
	t.Helper()
	return source.Release{Version: version, Objects: []*kube.Object{
		checktest.CRD(t, "example.com", checktest.Version{Spec: "properties: {" + property + ": {type: string}}"}),
		checktest.Object(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: ns},
  spec: {template: {spec: {containers: [{name: main, image: "example.com/operator:`+version+`"}]}}}}`),
	}}
}

// stateAt returns the history of an installation whose only revision applied the release.
func stateAt(r source.Release) history.State {
	base := &history.Record{
		Revision: history.Revision{
			Installation: "op", Number: 1, Status: history.Succeeded, Operation: plan.Install,
			Version: r.Version, Digest: r.Digest(),
		},
		Content: history.Content{Objects: r.Objects},
	}
	return history.State{Log: history.Log{base.Revision}, Base: base}
}

// snapshotOf returns the snapshot of a cluster that runs the release exactly as it was shipped.
func snapshotOf(r source.Release) snapshot {
	s := snapshot{live: map[kube.ID]*kube.Object{}}
	for _, o := range r.Objects {
		s.live[kube.IDOf(o)] = merge.Labelled(o, "op")
	}
	return s
}

func targetOf(request Request, state history.State, r source.Release) target {
	request.Installation = "op"
	t := newTarget(request, state, kube.Assume(r.Objects).After(r.Objects))
	t.release = r
	return t
}

func actions(changes []*plan.Change) []string {
	var all []string
	for _, c := range changes {
		all = append(all, string(c.Action)+" "+c.Object.Kind)
	}
	return all
}

func TestResolveFallsBackOnTheLastRevision(t *testing.T) {
	t.Parallel()
	remembered := history.State{Base: &history.Record{
		Content: history.Content{Namespace: "old", WatchNamespaces: []string{"shop"}},
	}}
	for _, test := range []struct {
		name          string
		request       Request
		state         history.State
		wantNamespace string
		wantWatched   []string
	}{
		{name: "nothing is known", wantNamespace: "default"},
		{name: "the kubeconfig has a namespace", request: Request{DefaultNamespace: "mine"}, wantNamespace: "mine"},
		{
			name: "the revision comes before the kubeconfig", request: Request{DefaultNamespace: "mine"}, state: remembered,
			wantNamespace: "old", wantWatched: []string{"shop"},
		},
		{
			name:    "the request comes before the revision",
			request: Request{Namespace: "new", WatchNamespaces: []string{"bank"}}, state: remembered,
			wantNamespace: "new", wantWatched: []string{"bank"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.request.Operation = plan.Upgrade
			got := newTarget(test.request, test.state, kube.APIs{})
			expect.Equal(t, got.namespace, test.wantNamespace)
			expect.Equal(t, got.watched, test.wantWatched)
		})
	}
}

func TestResolveUsesTheGivenBaseOnlyWithoutARecordedOne(t *testing.T) {
	t.Parallel()
	old, next := widgetRelease(t, "1.0.0", "colour"), widgetRelease(t, "2.0.0", "color")
	for _, test := range []struct {
		name      string
		state     history.State
		wantBase  bool
		wantNotes int
	}{
		{name: "there is no revision", wantBase: true},
		{name: "a revision has the whole release", state: stateAt(old), wantNotes: 1},
		{name: "a revision has only the CRDs", state: stateAt(old.Only(kube.IsCRD)), wantBase: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			got, err := targetOf(Request{Operation: plan.Upgrade, Base: old}, test.state, next).withBase(t.Context())
			expect.NoError(t, err)
			expect.Equal(t, got.base != nil, test.wantBase)
			expect.Equal(t, len(got.notes), test.wantNotes)
		})
	}
}

func TestResolveLeavesOutKindsThatTheClusterLacks(t *testing.T) {
	t.Parallel()
	before := targetOf(Request{Operation: plan.Upgrade}, history.State{}, widgetRelease(t, "1.0.0", "colour"))
	monitor := checktest.Object(t, "{apiVersion: monitoring.example.org/v1, kind: Monitor, metadata: {name: m}}")
	before.release.Objects = append(before.release.Objects, monitor)
	after := before.withoutUnserved()
	expect.Equal(t, after.release.Objects, before.release.Objects[:2])
	expect.Equal(t, check.Blocked(after.unserved), true)
	expect.Equal(t, before.release.Objects[2], monitor)
}

func TestDraft(t *testing.T) {
	t.Parallel()
	old, next := widgetRelease(t, "1.0.0", "colour"), widgetRelease(t, "2.0.0", "color")
	for _, test := range []struct {
		name    string
		request Request
		release source.Release
		want    []string
	}{
		{name: "the same release", request: Request{Operation: plan.Upgrade}, release: old},
		{
			name: "a new release", request: Request{Operation: plan.Upgrade}, release: next,
			want: []string{"update CustomResourceDefinition", "update Deployment"},
		},
		{
			name: "only the CRDs", request: Request{Operation: plan.Upgrade, CRDsOnly: true}, release: next,
			want: []string{"update CustomResourceDefinition"},
		},
		{
			name:    "a new mirror",
			request: Request{Operation: plan.Upgrade, Mirrors: kube.Mirrors{"example.com": "mirror.example.org"}}, release: old,
			want: []string{"update Deployment"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			digest := test.release.Digest()
			draft := newDraft(targetOf(test.request, stateAt(old), test.release), snapshotOf(old))
			expect.Equal(t, actions(draft.Changes), test.want)
			expect.Equal(t, test.release.Digest(), digest)
		})
	}
}

func TestARollbackKeepsANewerCRDThatInstancesNeed(t *testing.T) {
	t.Parallel()
	old, installed := widgetRelease(t, "1.0.0", "colour"), widgetRelease(t, "2.0.0", "color")
	id := kube.IDOf(old.Objects[0])
	loss := evaluation{
		impacts:  []check.Impact{{CRD: id, Blocking: true}},
		findings: []check.Finding{{ID: check.NewID(check.DataLoss, id.Name, "spec.color"), Check: check.DataLoss, Severity: check.Block}},
	}
	replaced := []string{"update CustomResourceDefinition", "update Deployment"}
	for _, test := range []struct {
		name       string
		request    Request
		evaluation evaluation
		want       []string
	}{
		{name: "no instance loses data", request: Request{Operation: plan.Rollback}, want: replaced},
		{
			name: "an instance would lose data", request: Request{Operation: plan.Rollback}, evaluation: loss,
			want: []string{"update Deployment", "retain CustomResourceDefinition"},
		},
		{
			name:       "the loss is accepted",
			request:    Request{Operation: plan.Rollback, Overrides: check.Overrides{Accept: []string{"data-loss"}}},
			evaluation: loss, want: replaced,
		},
		{name: "it is not a rollback", request: Request{Operation: plan.Upgrade}, evaluation: loss, want: replaced},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			before, s := targetOf(test.request, stateAt(installed), old), snapshotOf(installed)
			digest := old.Digest()
			after := keepNewerCRDs(before, newDraft(before, s), test.evaluation)
			expect.Equal(t, actions(newDraft(after, s).Changes), test.want)
			expect.Equal(t, before.release.Digest(), digest)
		})
	}
}

func TestFinishNumbersTheRevisions(t *testing.T) {
	t.Parallel()
	old, next := widgetRelease(t, "1.0.0", "colour"), widgetRelease(t, "2.0.0", "color")
	attempted := func(status history.Status) history.State {
		state, attempt := stateAt(old), *stateAt(next).Base
		attempt.Number, attempt.Status = 2, status
		state.Log, state.Attempts = append(state.Log, attempt.Revision), []history.Record{attempt}
		return state
	}
	for _, test := range []struct {
		name  string
		state history.State
		base  *source.Release
		live  source.Release
		want  []string
	}{
		{name: "an install", want: []string{"1 install"}},
		{name: "an upgrade", state: stateAt(old), live: old, want: []string{"2 upgrade"}},
		{name: "the installed release again", state: stateAt(next), live: next},
		{name: "an interrupted upgrade", state: attempted(history.Pending), live: old, want: []string{"2 upgrade"}},
		{name: "a failed upgrade", state: attempted(history.Failed), live: old, want: []string{"3 upgrade"}},
		{name: "another tool's release", base: &old, live: old, want: []string{"1 adopt", "2 upgrade"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			target := targetOf(Request{Operation: plan.Upgrade}, test.state, next)
			target.base = test.base
			p := finish(target, newDraft(target, snapshotOf(test.live)), evaluation{}, schedule.Schedule{}, verification{})
			var got []string
			for _, r := range p.records {
				got = append(got, fmt.Sprint(r.Number, " ", r.Operation))
			}
			expect.Equal(t, got, test.want)
		})
	}
}

func TestFinishPutsARecreateInThePlanAndNotInTheDraft(t *testing.T) {
	t.Parallel()
	old := widgetRelease(t, "1.0.0", "colour")
	target := targetOf(Request{Operation: plan.Upgrade}, stateAt(old), widgetRelease(t, "2.0.0", "colour"))
	draft := newDraft(target, snapshotOf(old))
	recreate := *draft.Changes[0]
	recreate.RecreateFor(apierrors.NewInvalid(recreate.Object.GroupKind(), recreate.Object.Name, field.ErrorList{
		field.Invalid(field.NewPath("spec"), "", "field is immutable"),
	}))
	v := verification{dryRuns: map[kube.ID]plan.DryRun{recreate.Object: {Recreate: &recreate}}}
	p := finish(target, draft, evaluation{}, schedule.Schedule{}, v)
	expect.Equal(t, actions(p.Changes), []string{"recreate Deployment"})
	var written []*plan.Change
	for _, step := range p.Steps {
		written = append(written, step.Changes...)
	}
	expect.Equal(t, actions(written), []string{"recreate Deployment"})
	expect.Equal(t, actions(draft.Changes), []string{"update Deployment"})
}

func TestWhichBlocksStopAnAutomaticRollback(t *testing.T) {
	t.Parallel()
	for name, stops := range map[check.Name]bool{
		check.Recreate: false, check.RefusedPods: false, check.MissingReference: false, check.DataLoss: true,
	} {
		findings := Request{}.Unattended().Overrides.Apply([]check.Finding{{Check: name, Severity: check.Block}})
		if got := check.Blocked(findings); got != stops {
			t.Errorf("%s: stops is %t, want %t", name, got, stops)
		}
	}
}
