package upgrade

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// charting adds to the evidence what the plan does to instances, one CRD after another.
type charting struct {
	*planning
	*plan.Evidence
}

func (c charting) chart(ctx context.Context) error {
	if err := c.planInstances(ctx); err != nil {
		return err
	}
	for _, course := range c.CRDMigrations {
		if err := c.vet(ctx, course); err != nil {
			return err
		}
	}
	c.pinnedOperator()
	if len(c.backups) > 0 && c.request.BackupFolder != "" {
		c.Notes = append(c.Notes, "Before anything is written, the instances concerned are saved to a file in "+c.request.BackupFolder+".")
	}
	return nil
}

// planInstances decides which instances are rewritten and when, and which are saved first.
func (c charting) planInstances(ctx context.Context) error {
	courses := map[kube.ID]plan.CRDMigration{}
	c.backups = NeedBackup(c.impacts)
	for _, impact := range c.impacts {
		if impact.Storage != nil {
			courses[impact.CRD] = plan.CRDMigration{CRD: impact.CRD, Storage: impact.Storage}
		}
	}
	for _, f := range slices.SortedFunc(maps.Values(c.forecasts), func(a, b *preview.Preview) int { return cmp.Compare(a.Live.Name(), b.Live.Name()) }) {
		if f.Count() > 0 && !c.canWait(f) {
			id := kube.IDOf(f.Live.Object)
			course := plan.CRDMigration{CRD: id, Storage: courses[id].Storage}
			if err := c.schedule(ctx, &course, f); err != nil {
				return err
			}
			courses[id] = course
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(courses), kube.ID.Compare) {
		c.CRDMigrations = append(c.CRDMigrations, courses[id])
	}
	slices.SortFunc(c.Stop, kube.ID.Compare)
	c.Stop = slices.Compact(c.Stop)
	c.deletedInstances(ctx)
	// A delete fails if its object has changed since the plan, so the plan's copy is the one to save.
	for _, pruned := range c.draft.PrunedCustomResources() {
		c.backups = append(c.backups, history.Selection{Object: pruned.Live})
	}
	return nil
}

// canWait reports a new version that nobody asked to stamp. A release's own rules stay in every later
// release, and would otherwise rule out --no-wait for good.
func (c charting) canWait(f *preview.Preview) bool {
	return c.request.NoWait && c.request.Rules == nil && c.request.To == "" && f.Restoration == nil && !f.Alters && !f.Bridged
}

// schedule decides when the instances are rewritten: with the operator stopped if that is needed and can be done, else last.
func (c charting) schedule(ctx context.Context, course *plan.CRDMigration, f *preview.Preview) (err error) {
	w := &plan.Rewrite{
		Migration: f.Migration, Restoration: f.Restoration, Live: f.Live, Under: f.Next, Final: f.Next,
		Version: f.Next.Preferred().Name, Skip: c.shippedOrPruned(), Accepted: c.harmed(f), Digest: f.Digest(),
	}
	if through := f.Live.Preferred().Name; !f.Direct() && f.Next.Serves(through) {
		w.Version = through // The checks have judged that form.
	}
	course.Rewrite = w
	c.backUp(f)
	c.Findings = append(c.Findings, changedSince(f)...)
	// An operator that ran during a restoration would migrate each instance again.
	if f.Bridged || f.Restoration != nil {
		obstacle, fix, err := c.obstacle(ctx, f)
		if err != nil {
			return err
		}
		if w.Stopped = obstacle == ""; !w.Stopped && f.Bridged {
			c.Findings = append(c.Findings, unbridgeable(f, obstacle, fix))
		}
	}
	if w.Stopped {
		c.Stop = append(c.Stop, c.draft.Operator(f.Resource())...)
		err = bridge(course, f)
	}
	c.Notes = append(c.Notes, c.describe(w, f))
	return err
}

func bridge(course *plan.CRDMigration, f *preview.Preview) (err error) {
	next := f.Next.Object
	if course.Storage != nil {
		next = course.Storage.Serving
	} else if merge.SameSchemas(f.Live.Object, next) {
		return nil
	}
	w := course.Rewrite
	w.Version = f.Live.Preferred().Name // A server that has not seen the bridge yet still shows every value there.
	w.Under, err = crd.Parse(preview.TransitionalCRD(f.Live.Object, next, w.Version))
	return err
}

func (c charting) shippedOrPruned() map[kube.ID]bool {
	ids := map[kube.ID]bool{}
	for _, o := range c.draft.After {
		ids[kube.IDOf(o)] = true
	}
	for _, id := range c.pruned() {
		ids[id] = true
	}
	return ids
}

// harmed returns the instances of the blocks, which must have been accepted for the plan to be applied.
func (c charting) harmed(f *preview.Preview) map[kube.ID]bool {
	ids := map[kube.ID]bool{}
	for _, id := range slices.Concat(f.Changed, c.impactOn(kube.IDOf(f.Live.Object)).Affected) {
		ids[id] = true
	}
	return ids
}

func (p *planning) impactOn(id kube.ID) check.Impact {
	if i := slices.IndexFunc(p.impacts, func(impact check.Impact) bool { return impact.CRD == id }); i >= 0 {
		return p.impacts[i]
	}
	return check.Impact{}
}

// backUp adds the instances to the backup file. Without one, the revision's own copy is enough.
func (c charting) backUp(f *preview.Preview) {
	if c.request.BackupFolder == "" {
		return
	}
	resource := f.Live.Resource(f.Live.Preferred().Name)
	if i := slices.IndexFunc(c.backups, func(s history.Selection) bool { return s.Resources[0] == resource }); i >= 0 {
		if c.backups[i].Only != nil { // Otherwise it has them all.
			c.backups[i].Only = slices.Concat(c.backups[i].Only, f.Instances())
		}
		return
	}
	c.backups = append(c.backups, history.Selection{Resources: []schema.GroupVersionResource{resource}, Only: f.Instances()})
}

func (c charting) describe(w *plan.Rewrite, f *preview.Preview) string {
	what := "Migrates " + countOf(f, f.Count()) + " to " + w.Migration.To
	if w.Restoration != nil {
		what = "Restores " + countOf(f, f.Count()) + " as saved before the migration"
	}
	if !w.Stopped {
		return what + ", once the release's operator runs."
	}
	if w.Under != w.Final {
		what += ", under a transitional CRD that has both the old and the new fields"
	}
	var names []string
	for _, id := range c.draft.Operator(f.Resource()) {
		names = append(names, id.String())
	}
	if names == nil {
		return what + ". The installation has no workload to stop: make sure that no operator writes them meanwhile."
	}
	return what + ". Meanwhile the operator is stopped: " + strings.Join(names, ", ") + "."
}

func changedSince(f *preview.Preview) []check.Finding {
	if len(f.Changed) == 0 {
		return nil
	}
	slices.SortFunc(f.Changed, kube.ID.Compare)
	changed := check.Finding{
		ID: check.NewID(check.DataLoss, f.Live.Name(), "changed"), Check: check.DataLoss, Severity: check.Block,
		Message: countOf(f, len(f.Changed)) + " changed since the migration, and restoring what was saved would undo those changes",
		Fix:     "take the changes back; or accept this, and make them again from the backup",
	}
	return []check.Finding{changed.About(f.Changed...)}
}

func countOf(f *preview.Preview, n int) string { return text.Count(n, f.Live.Kind.Kind+" instance") }
