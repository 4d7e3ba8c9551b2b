package e2e

import (
	"fmt"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

// These are about instances that someone writes after the plan was made.

// applyAfter plans a request for the installation "op", calls meanwhile as if the question were open, and applies.
func (w *world) applyAfter(request upgrade.Request, meanwhile func()) error {
	w.t.Helper()
	u := upgrade.New(w.client(), w.state)
	request.Installation, request.WillApply = "op", true
	p, err := u.Plan(w.t.Context(), request)
	if err != nil || p.Blocked {
		w.t.Fatalf("the plan is %+v, with the error %v", p, err)
	}
	meanwhile()
	_, err = u.Apply(w.t.Context(), p)
	return err
}

func (w *world) upgradeTo(documents ...string) upgrade.Request {
	w.t.Helper()
	r, err := manifest.Reader{}.Release(w.t.Context(), w.file(documents...))
	if err != nil {
		w.t.Fatal(err)
	}
	return upgrade.Request{Operation: plan.Upgrade, Release: r}
}

// whileLocking writes instances at the moment when the run takes the lock.
func (w *world) whileLocking(instances ...string) *world {
	write := w.meanwhile("apply", "--server-side", "--field-manager=script", "-f", w.file(instances...))
	raced, _ := w.proxied(sandboxtest.Once(writeTo("leases"), write))
	return raced
}

func TestLateInstanceStopsTheRunBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	old, renamed := knobDefinition(knobVersion("v1", withColour)), knobDefinition(knobVersion("v1", withColor))
	shipped := knob("v1", "late", "size: 1")
	for name, c := range map[string]struct {
		installed, next []string
		operation       plan.Operation
		want            string
	}{
		"a value that the CRD erases": {installed: []string{old}, next: []string{renamed}, want: "spec.colour would be erased"},
		"a value that the CRD rejects": {
			installed: []string{old}, next: []string{replace(old, "colour: {type: string", "colour: {enum: [blue], type: string")},
			want: "would be rejected",
		},
		"the first one that the rules must move": {
			installed: []string{old, operator}, next: []string{renamed, operatorAt("2.0.0"), renameRules}, want: "now need a migration",
		},
		"an edit of one that the release ships": {
			installed: []string{old, shipped}, next: []string{renamed, shipped}, want: "/late has other values",
		},
		"the first one of a CRD that is deleted": {
			installed: []string{old}, operation: plan.Uninstall, want: "deletes 1 Knob instance",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(w.file(c.installed...))
			request := upgrade.Request{Operation: c.operation, Options: plan.Options{DeleteCRDs: true}}
			if c.next != nil {
				request = w.upgradeTo(c.next...)
			}
			err := w.applyAfter(request, func() { w.applyKnobs(knob("v1", "late", "colour: red, size: 1")) })
			wantText(t, fmt.Sprint(err), "nothing was written", "after the plan was made", c.want)
			w.wantKnobs("v1", "late map[colour:red size:1]")
			if log := w.history("op"); len(log) != 1 {
				t.Errorf("the revisions are %+v, want only the first", log)
			}
		})
	}
}

func TestLateInstanceDuringTheLockLeavesNoRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour))))
	w.apply(w.file(knobDefinition(knobVersion("v1", withBoth))))
	r := w.whileLocking(knob("v1", "late", "color: red")).opgrade(1, "rollback", "op", "--yes")
	wantText(t, r.stderr, "nothing was written", "after the plan was made", "spec.color would be erased")
	w.wantKnobs("v1", "late map[color:red]")
	if log := w.history("op"); len(log) != 2 {
		t.Errorf("the revisions are %+v, want only the first two", log)
	}
}

func TestLateInstanceAfterASlowStepStopsTheRunJustBeforeTheCRD(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	late := w.file(knob("v1", "late", "colour: grey", "annotations: {opgrade.dev/upgrade-strategy: None}"))
	// The first Secret is the revision. The step that saves the instances follows, and then the CRD.
	raced, _ := w.proxied(sandboxtest.Once(writeTo("secrets"), w.meanwhile("apply", "--server-side", "-f", late)))
	result := raced.opgrade(1, applyCommand(r.v2)...)
	wantText(t, result.stderr, "instances were changed after the plan was made", "spec.colour would be erased")
	w.wantField(knobs+"/late", "{.spec.colour}", "grey")
}

func TestLateInstanceOfAnAcceptedLossIsSaved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour))))
	w.applyKnobs(knob("v1", "early", "colour: red"), knob("v1", "edited", "colour: green"))
	next := []string{w.file(knobDefinition(knobVersion("v1", withColor))), "--accept", "data-loss"}

	digest := w.plan(0, append([]string{"plan", "op"}, next...)...).Digest
	r := w.whileLocking(knob("v1", "unreviewed", "colour: grey")).opgrade(1, applyCommand(append(next, "--expect", digest)...)...)
	wantText(t, r.stderr, "erased from 3 Knob instances")

	folder := t.TempDir()
	raced := w.whileLocking(knob("v1", "late", "colour: pink"), knob("v1", "edited", "colour: blue"))
	r = raced.opgrade(0, applyCommand(append(next, "--backup-dir", folder)...)...)
	wantText(t, r.stderr, "and accepted: spec.colour would be erased from 4", "Saved 4 instances")
	_, text := onlyBackup(t, folder)
	wantText(t, text, "colour: red", "colour: pink", "colour: blue")
}

func TestLateInstanceAtTheQuestionIsInTheOneBackup(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour))))
	w.applyKnobs(knob("v1", "early", "colour: red"))
	request := w.upgradeTo(knobDefinition(knobVersion("v1", withColor)))
	request.BackupFolder, request.Overrides.Accept = t.TempDir(), []string{"data-loss"}
	if err := w.applyAfter(request, func() { w.applyKnobs(knob("v1", "late", "colour: pink")) }); err != nil {
		t.Fatal(err)
	}
	_, text := onlyBackup(t, request.BackupFolder)
	wantText(t, text, "colour: red", "colour: pink")
}

func TestLateEditUnderATransitionalCRDIsSaved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r, folder := newRename(w), t.TempDir()
	w.applyKnobs(knob("v1", "pinned", "colour: grey", "annotations: {opgrade.dev/upgrade-strategy: None}"))
	edit := w.meanwhile("patch", knobs+"/pinned", "--type=merge", "-p", `{"spec":{"colour":"pink"}}`)
	raced, _ := w.proxied(sandboxtest.Once(writeTo("/deployments/"), edit))
	raced.apply(r.v2, "--accept", "data-loss", "--backup-dir", folder)
	wantText(t, fmt.Sprint(backupsIn(t, folder)), "colour: grey", "colour: pink")
}

func TestLateInstanceStopsAStorageMigration(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	alpha := knobVersion("v1alpha1", withBoth)
	w.apply(w.file(knobDefinition(alpha)))
	w.applyKnobs(knob("v1alpha1", "one", "colour: red"))
	w.apply(w.file(knobDefinition(knobVersion("v1", withBoth), alpha)))
	w.knobsAt("v1")
	u := upgrade.New(w.client(), w.state)
	p, err := u.PlanStorage(t.Context(), w.expand(knobs), check.Overrides{})
	if err != nil || p.Blocked {
		t.Fatalf("the plan is %+v, with the error %v", p, err)
	}
	w.kubectl("apply", "--server-side", "--force-conflicts", "-f", w.file(knobDefinition(knobVersion("v1", withColor), alpha)))
	wantText(t, fmt.Sprint(u.ApplyStorage(t.Context(), p, t.TempDir(), time.Minute)), "after the plan was made", "spec.colour")
	w.wantField(knobCRD, "{.status.storedVersions}", `["v1alpha1","v1"]`)
}
