package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// recheckAfter is how long a check of the instances stays valid while only writes follow it. Those are quick, unless
// a backup is large or a webhook does not answer.
const recheckAfter = 10 * time.Second

// overtaken returns the error for a problem that a repeated check of the instances found and that the plan did not
// show.
func overtaken(what string) error {
	return fmt.Errorf("instances were changed after the plan was made: %s; run the command again to plan anew", what)
}

// recheck checks the instances again, because anyone can write them while a plan waits for confirmation. It fails if
// instances would lose data or become invalid in a way that the plan did not show and the user did not accept.
// Otherwise it updates the plan's backups and accepted instances from the new reading.
func (u *Upgrader) recheck(ctx context.Context, p *Plan) error {
	if !slices.ContainsFunc(p.Steps, endangersInstances) {
		return nil
	}
	if err := u.checkShippedInstances(ctx, p.draft); err != nil {
		return err
	}
	e, err := u.runChecks(ctx, check.RunOnInstances, p.target, p.draft, p.evaluation.migration, p.evaluation.previews.emptied())
	if err != nil {
		return err
	}
	s, err := newSchedule(p.target, p.draft, e)
	if err != nil {
		return err
	}
	findings := slices.Concat(e.findings, s.Findings, e.deleted.findings)
	findings = p.request.Overrides.Apply(blockNewDeletions(p.Findings, findings))
	if f := unapproved(p.Findings, findings, p.request.Expect != ""); f != nil {
		return overtaken(f.Message)
	}
	for _, needed := range s.Migrations {
		planned := p.schedule.For(needed.CRD)
		if what := unplanned(planned, needed); what != "" {
			return overtaken(fmt.Sprintf("the instances of %s now need %s, which the plan lacks", needed.CRD.Name, what))
		}
		if planned.Rewrite != nil && needed.Rewrite != nil {
			maps.Copy(planned.Rewrite.Accepted, needed.Rewrite.Accepted)
		}
	}
	for _, f := range findings {
		if f.Accepted && grown(p.Findings, f) {
			u.Progress.Hiding(p.Secrets).Report("Changed since the plan, and accepted: "+f.Message, "")
		}
	}
	p.backups = backupsFor(p.request, p.draft, e, s)
	p.records[len(p.records)-1].Content.Behind = e.migration.StillBehind()
	p.checkedAt = time.Now()
	return nil
}

// protectInstances runs before each step, and catches values that were written to instances during the run and that
// the step could erase. Before a CRD is changed, it checks the instances again unless the last check is still fresh.
func (u *Upgrader) protectInstances(ctx context.Context, p *Plan, r history.Revision, step plan.Step) error {
	if step.Kind != plan.StepWrite {
		p.checkedAt = time.Time{} // A wait, a migration or a stop can take any length of time.
	}
	if changesCRD(step) && time.Since(p.checkedAt) > recheckAfter {
		if err := u.recheck(ctx, p); err != nil {
			return err
		}
		return u.backUp(ctx, p, r, p.backups)
	}
	// A transitional CRD still accepts values in the old fields. The verify step fails on such a value, except in
	// instances whose loss of data was accepted. Those instances are therefore saved again if they have changed.
	w := schedule.PayloadOf(step).Rewrite
	if w == nil || step.Kind != schedule.StepMigrate && step.Kind != schedule.StepRestore || !w.Transitional() {
		return nil
	}
	if accepted := slices.Collect(maps.Keys(w.Accepted)); len(accepted) > 0 {
		resources := []schema.GroupVersionResource{w.Under.Resource(w.Version)}
		return u.backUp(ctx, p, r, []backup.Selection{{Resources: resources, Only: accepted}})
	}
	return nil
}

// changesCRD reports whether a step deletes a CRD or changes its spec.
func changesCRD(step plan.Step) bool {
	return step.Kind == plan.StepWrite && slices.ContainsFunc(step.Changes, func(c *plan.Change) bool {
		return c.Object.Type() == kube.CRD && (c.Action == plan.Delete || c.Result.Changes("spec"))
	})
}

func endangersInstances(step plan.Step) bool {
	return changesCRD(step) || schedule.PayloadOf(step).Rewrite != nil
}

// checkShippedInstances fails if someone has changed an instance that the plan ships or prunes, and whose CRD
// changes. The checks see such an instance as it was planned, so they would miss a new value that the new CRD erases.
func (u *Upgrader) checkShippedInstances(ctx context.Context, draft *plan.Draft) error {
	in := draft.Input()
	redefined := map[schema.GroupKind]bool{}
	objects := slices.Clone(draft.After)
	for _, c := range draft.Changes {
		if c.Action == plan.Delete {
			objects = append(objects, c.Live)
		} else if c.Action == plan.Update && c.Object.Type() == kube.CRD && c.Result.Changes("spec") {
			redefined[kube.DefinedKind(c.Live)] = true
		}
	}
	affected := map[kube.ID]*kube.Object{}
	for _, o := range objects {
		if id := kube.IDOf(o); redefined[id.GroupKind()] {
			affected[id] = cmp.Or(in.Live[id], o)
		}
	}
	current, err := u.Cluster.GetAll(ctx, in.APIs.LocateAll(affected))
	if err != nil {
		return err
	}
	for _, id := range slices.SortedFunc(maps.Keys(current), kube.ID.Compare) {
		if was := in.Live[id]; was == nil || !reflect.DeepEqual(preview.Values(was), preview.Values(current[id])) {
			return overtaken(id.String() + " has other values than the plan was made for")
		}
	}
	return nil
}

// blockNewDeletions turns the warning that a CRD is deleted with its instances into a block, if the plan showed
// that CRD as having none.
func blockNewDeletions(shown, found []check.Finding) []check.Finding {
	found = slices.Clone(found)
	for i, f := range found {
		if isDeletionOfCRD(f) && !slices.ContainsFunc(shown, func(s check.Finding) bool { return s.ID == f.ID }) {
			found[i].Severity = check.Block
		}
	}
	return found
}

// unapproved returns the first finding that stops the apply, or nil. If the user has approved one exact plan
// by its digest, accepting a finding does not cover more instances than that plan showed.
func unapproved(shown, found []check.Finding, exact bool) *check.Finding {
	for _, f := range found {
		if f.Severity == check.Block || exact && (f.Accepted || isDeletionOfCRD(f)) && grown(shown, f) {
			return &f
		}
	}
	return nil
}

// grown reports whether a finding is new, or concerns more objects than were shown.
func grown(shown []check.Finding, f check.Finding) bool {
	return !slices.ContainsFunc(shown, func(s check.Finding) bool { return s.ID == f.ID && s.Count >= f.Count })
}

// unplanned names what the instances of a CRD now need and the plan does not do, or returns "". This must stop the
// run because the checks assume that everything needed is done: they do not report a value as lost if the rules would
// move it.
func unplanned(planned, needed schedule.CRDMigration) string {
	if needed.Storage != nil && planned.Storage == nil {
		return "a storage migration"
	}
	w := needed.Rewrite
	if w == nil {
		return ""
	}
	switch {
	case planned.Rewrite == nil && w.Restoration != nil:
		return "to be restored"
	case planned.Rewrite == nil && (w.ChangesContent || w.NeedsTransitionalCRD):
		return "a migration"
	case w.Stopped && !planned.Rewrite.Stopped:
		return "a rewrite with the operator stopped"
	}
	return ""
}
