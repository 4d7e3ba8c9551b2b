package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/migration"
)

// pending lists the instances again, and returns those that the rewrite still has to migrate.
func (r stepRunner) pending(ctx context.Context, under *crd.Definition, version string) (Selection, Items, error) {
	w := r.Rewrite
	kind, err := KindOf(under.Object, version)
	if err != nil {
		return Selection{}, nil, err
	}
	selection, target := Selection{Client: r.Cluster, Kind: kind, Settle: apply.Settle}, w.Migration.Target("")
	// The operator can have several owner names and a target only one, so owners are filtered below.
	target.AnyOwner = true
	items, err := selection.Plan(ctx, Migration{Rules: w.Migration.Rules, Target: target, Behind: w.Migration.Behind})
	return selection, slices.DeleteFunc(items, func(item Item) bool {
		owner := item.Decision.Owner
		return item.Outcome != Pending || w.Skip[item.ID()] || w.Migration.Target(owner).Owner != owner
	}), err
}

// recordsToSave returns each instance before and after its migration, which is what a rollback needs. It leaves out an
// instance of which only status.version is out of date.
func recordsToSave(items Items) []preview.Saved {
	var saved []preview.Saved
	for _, item := range items {
		if item.Decision.Verdict != migration.Due || item.After == nil {
			continue
		}
		before := item.Before
		// The instance records no version, so the saved copy gets the version that the migration assumed. Without a
		// version, the restored instance would count as migrated until the rollback has finished.
		if item.Decision.Assumed {
			before = before.DeepCopy()
			// This fails only if metadata or annotations is not a map.
			_ = unstructured.SetNestedField(before.Object, item.Decision.Version, "metadata", "annotations", migration.VersionAnnotation)
		}
		saved = append(saved, preview.Saved{Before: before, After: item.After})
	}
	return saved
}

// save stores the instances that need migrating for a later rollback. It reads them under the live CRD, before a new
// schema can prune them.
func (r stepRunner) save(ctx context.Context) error {
	_, items, err := r.pending(ctx, r.Rewrite.Live, r.Rewrite.Live.Preferred().Name)
	if err != nil {
		return err
	}
	return r.writer.Save(ctx, recordsToSave(items))
}

// migrate lists and migrates the instances repeatedly until none needs migrating, because someone may write an instance
// with the old fields meanwhile.
func (r stepRunner) migrate(ctx context.Context) error {
	for range maxPasses {
		var migrated int
		err := r.RetryUntilServed(ctx, r.title, nil, func() (err error) {
			migrated, err = r.migrateAll(ctx)
			return err
		})
		if err != nil || migrated == 0 {
			return err
		}
	}
	return fmt.Errorf("%s: someone keeps writing instances in the old form; stop that, and run the command again", r.Rewrite.Live.Name())
}

// migrateAll makes one pass over the instances, and returns how many needed migrating.
func (r stepRunner) migrateAll(ctx context.Context) (int, error) {
	w := r.Rewrite
	selection, items, err := r.pending(ctx, w.Under, w.Version)
	if err == nil {
		err = r.writer.Save(ctx, recordsToSave(items))
	}
	if err != nil {
		return 0, err
	}
	if r.Storage != nil {
		selection.Dropped = r.Storage.Dropped
	}
	byOwner := map[string]Items{}
	for _, item := range items {
		byOwner[item.Decision.Owner] = append(byOwner[item.Decision.Owner], item)
	}
	var results Items
	selection.Progress = func(done, _ int) {
		r.Progress.Report(r.title, fmt.Sprintf("%d of %d", len(results)+done, len(items)))
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		written := selection.Migrate(ctx, Migration{Rules: w.Migration.Rules, Target: w.Migration.Target(owner), Behind: w.Migration.Behind}, byOwner[owner])
		results = append(results, written...)
	}
	r.warn(items, results)
	// An instance that changed during the pass was migrated again, so its new state is saved too.
	if err := r.writer.Save(ctx, recordsToSave(results)); err != nil {
		return 0, err
	}
	return len(recordsToSave(items)), results.Err()
}

// shownWarnings is how many of a migration's warnings are reported.
const shownWarnings = 5

// warn reports the warnings that arose during the writes. The plan has already shown the warnings of the rules.
func (r stepRunner) warn(planned, results Items) {
	shown := map[string]bool{}
	for _, item := range planned {
		for _, warning := range item.Warnings {
			shown[warning] = true
		}
	}
	var warnings []string
	for _, item := range results {
		for _, warning := range item.Warnings {
			if !shown[warning] {
				warnings = append(warnings, fmt.Sprintf("Warning: %s: %s", item.ID(), warning))
			}
		}
	}
	for _, warning := range text.Shorten(warnings, shownWarnings) {
		r.Progress.Report(warning, "")
	}
}

// verify checks the instances one last time before the release's CRD erases the old fields, and checks that the
// operator has stayed stopped.
func (r stepRunner) verify(ctx context.Context) error {
	w := r.Rewrite
	for o, err := range r.Cluster.Objects(ctx, w.Under.Resource(w.Version)) {
		if err != nil {
			return err
		}
		if path := w.Lost(o); path != nil {
			return fmt.Errorf("%s has changed since the plan was made, and the new CRD would erase its %s; "+
				"run the command again to plan anew", kube.IDOf(o), path)
		}
	}
	running, err := r.running(ctx, r.Workloads)
	if running != "" {
		return fmt.Errorf("%s, though it had to be stopped; "+
			"check the instances against the backup, and run the command again", running)
	}
	return err
}
