package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/internal/report"
)

// charting adds to the evidence what the plan does to instances, one CRD after another.
type charting struct {
	*planning
	*plan.Evidence
}

func (c charting) chart(ctx context.Context) error {
	courses := map[release.ID]plan.Course{}
	c.backups = Harmed(c.impacts)
	for _, impact := range c.impacts {
		if impact.Storage != nil {
			courses[impact.CRD] = plan.Course{CRD: impact.CRD, Storage: impact.Storage}
		}
	}
	for _, f := range slices.SortedFunc(maps.Values(c.forecasts), func(a, b *forecast) int { return cmp.Compare(a.live.Name(), b.live.Name()) }) {
		if len(f.due) > 0 && !c.canWait(f) {
			id := release.IDOf(f.live.Object)
			course := plan.Course{CRD: id, Storage: courses[id].Storage}
			if err := c.rewrite(ctx, &course, f); err != nil {
				return err
			}
			courses[id] = course
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(courses), release.ID.Compare) {
		if err := c.vet(ctx, courses[id]); err != nil {
			return err
		}
		c.Courses = append(c.Courses, courses[id])
	}
	slices.SortFunc(c.Stop, release.ID.Compare)
	c.Stop = slices.Compact(c.Stop)
	c.pinnedOperator()
	c.deletedInstances(ctx)
	if len(c.backups) > 0 && c.request.BackupFolder != "" {
		c.Notes = append(c.Notes, "Before anything is written, the instances concerned are saved to a file in "+c.request.BackupFolder+".")
	}
	return nil
}

// canWait reports a new version that nobody asked to stamp. A release's own rules stay in every later
// release, and would otherwise rule out --no-wait for good.
func (c charting) canWait(f *forecast) bool {
	return c.request.NoWait && c.request.Rules == nil && c.request.To == "" && f.restoration == nil && !f.alters && !f.bridged
}

// rewrite decides when the instances are rewritten: with the operator stopped if that is needed and can be done, else last.
func (c charting) rewrite(ctx context.Context, course *plan.Course, f *forecast) (err error) {
	w := &plan.Rewrite{
		Migration: f.migration, Restoration: f.restoration, Live: f.live, Under: f.next, Final: f.next,
		Version: f.next.Preferred().Name, Skip: c.shippedOrPruned(), Accepted: c.harmed(f), Digest: f.digest(),
	}
	if through := f.live.Preferred().Name; !f.direct() && f.next.Serves(through) {
		w.Version = through // The checks have judged that form.
	}
	course.Rewrite = w
	c.backUp(f)
	c.Findings = append(c.Findings, f.changedSince()...)
	// An operator that ran during a restoration would migrate each instance again.
	if f.bridged || f.restoration != nil {
		obstacle, fix := c.obstacle(ctx, f)
		if w.Stopped = obstacle == ""; !w.Stopped && f.bridged {
			c.Findings = append(c.Findings, f.unbridgeable(obstacle, fix))
		}
	}
	if w.Stopped {
		c.Stop = append(c.Stop, c.draft.Operator(f.resource())...)
		err = bridge(course, f)
	}
	c.Notes = append(c.Notes, c.describe(w, f))
	return err
}

func bridge(course *plan.Course, f *forecast) (err error) {
	next := f.next.Object
	if course.Storage != nil {
		next = course.Storage.Serving
	} else if sameVersions(f.live.Object, next) {
		return nil
	}
	w := course.Rewrite
	w.Version = f.live.Preferred().Name // A server that has not seen the bridge yet still shows every value there.
	w.Under, err = crd.Parse(plan.Bridge(f.live.Object, next, w.Version))
	return err
}

// obstacle says why the operator cannot be stopped while instances are written, and the way out.
func (c charting) obstacle(ctx context.Context, f *forecast) (why, fix string) {
	const twoSteps = "first install a release whose schema has both the old and the new field"
	if !f.direct() {
		return "its conversion webhook must keep running", twoSteps
	}
	if id, found := c.draft.Gatekeeper(f.resource(), c.webhooks(ctx)); found {
		return fmt.Sprintf("its webhook in %s refuses every write of them while it is down", id),
			twoSteps + ", or set that webhook's failurePolicy to Ignore for this upgrade"
	}
	if c.request.CRDsOnly {
		return "--crds-only leaves it to another tool", "upgrade the whole release with opgrade, or " + twoSteps
	}
	for _, id := range c.draft.Operator(f.resource()) {
		if id.Type() == release.DaemonSet {
			return id.String() + " cannot be scaled to zero", twoSteps
		}
		if after := release.Index(c.draft.After)[id]; after != nil && startsOldPods(after) {
			return id.String() + " is paused or partitioned, and would start its old pods again", "let it roll out"
		}
	}
	return "", ""
}

func startsOldPods(workload *release.Object) bool {
	spec := release.Map(workload.Object, "spec")
	return release.Field[bool](spec, "paused") || release.Field[int64](spec, "updateStrategy", "rollingUpdate", "partition") > 0
}

// webhooks finds those that the operator registers itself. Without the right to, they show when a write is refused, which loses nothing.
func (c charting) webhooks(ctx context.Context) []*release.Object {
	var all []*release.Object
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		version := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}
		for o, err := range c.Cluster.Objects(ctx, version.WithResource(strings.ToLower(kind)+"s")) {
			if err == nil {
				o.SetGroupVersionKind(version.WithKind(kind)) // Lists of built-in kinds leave it out.
				all = append(all, o)
			}
		}
	}
	return all
}

func (c charting) shippedOrPruned() map[release.ID]bool {
	ids := map[release.ID]bool{}
	for _, o := range c.draft.After {
		ids[release.IDOf(o)] = true
	}
	for _, id := range c.harmRequest().Pruned {
		ids[id] = true
	}
	return ids
}

// harmed returns the instances of the blocks, which must have been accepted for the plan to be applied.
func (c charting) harmed(f *forecast) map[release.ID]bool {
	ids := map[release.ID]bool{}
	for _, id := range slices.Concat(f.changed, c.impactOn(release.IDOf(f.live.Object)).Affected) {
		ids[id] = true
	}
	return ids
}

func (p *planning) impactOn(id release.ID) check.Impact {
	if i := slices.IndexFunc(p.impacts, func(impact check.Impact) bool { return impact.CRD == id }); i >= 0 {
		return p.impacts[i]
	}
	return check.Impact{}
}

// backUp adds the instances to the backup file. Without one, the revision's own copy is enough.
func (c charting) backUp(f *forecast) {
	if c.request.BackupFolder == "" {
		return
	}
	resource := f.live.Resource(f.live.Preferred().Name)
	if i := slices.IndexFunc(c.backups, func(s history.Selection) bool { return s.Resources[0] == resource }); i >= 0 {
		c.backups[i].Only = slices.Concat(c.backups[i].Only, f.instances())
		return
	}
	c.backups = append(c.backups, history.Selection{Resources: []schema.GroupVersionResource{resource}, Only: f.instances()})
}

func (c charting) describe(w *plan.Rewrite, f *forecast) string {
	what := "Migrates " + f.count(len(f.due)) + " to " + w.Migration.To
	if w.Restoration != nil {
		what = "Restores " + f.count(len(f.due)) + " as saved before the migration"
	}
	if !w.Stopped {
		return what + ", once the release's operator runs."
	}
	if w.Under != w.Final {
		what += ", under a transitional CRD that has both the old and the new fields"
	}
	var names []string
	for _, id := range c.draft.Operator(f.resource()) {
		names = append(names, id.String())
	}
	if names == nil {
		return what + ". The installation has no workload to stop: make sure that no operator writes them meanwhile."
	}
	return what + ". Meanwhile the operator is stopped: " + strings.Join(names, ", ") + "."
}

func (f *forecast) resource() schema.GroupResource { return f.live.Resource("").GroupResource() }

func (f *forecast) count(n int) string { return report.Count(n, f.live.Kind.Kind+" instance") }

func (f *forecast) unbridgeable(why, fix string) check.Finding {
	ids := f.instances()
	return check.Finding{
		ID: check.NewID(check.DataLoss, f.live.Name(), "migration"), Check: check.DataLoss, Severity: check.Block,
		Count: len(ids), Objects: ids[:min(len(ids), check.MaxObjects)], Fix: fix,
		Message: fmt.Sprintf("the new schema of %s drops or changes a field that the rules move, so the operator must be stopped while they run; but %s",
			f.live.Name(), why),
	}
}

func (f *forecast) changedSince() []check.Finding {
	if len(f.changed) == 0 {
		return nil
	}
	slices.SortFunc(f.changed, release.ID.Compare)
	return []check.Finding{{
		ID: check.NewID(check.DataLoss, f.live.Name(), "changed"), Check: check.DataLoss, Severity: check.Block,
		Count: len(f.changed), Objects: f.changed[:min(len(f.changed), check.MaxObjects)],
		Message: f.count(len(f.changed)) + " changed since the migration, and restoring what was saved would undo those changes",
		Fix:     "take the changes back; or accept this, and make them again from the backup",
	}}
}
