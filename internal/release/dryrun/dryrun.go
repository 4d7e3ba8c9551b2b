// Package dryrun checks a draft's writes with the API server's dry run. Start reading at DryRunner.All.
// One dry run does not see the result of another. So a write that depends on an earlier write of the plan, such as
// an object in a new namespace, is checked in another way or reported as skipped.
package dryrun

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// DryRunner makes the dry runs of one draft.
type DryRunner struct {
	cluster *cluster.Client
	draft   *plan.Draft
	// willApply reports that the plan is to be applied, so that a missing permission counts as a refusal.
	willApply bool
	// created has the objects that the draft creates.
	created map[kube.ID]bool
	// definitions holds a function for each of the release's CRDs, which parses the CRD on first use.
	definitions map[schema.GroupKind]func() (*crd.Definition, error)
}

// New returns a DryRunner for a draft. The client may be nil if only Offline is called.
func New(client *cluster.Client, draft *plan.Draft, willApply bool) *DryRunner {
	t := &DryRunner{
		cluster: client, draft: draft, willApply: willApply,
		created: map[kube.ID]bool{}, definitions: map[schema.GroupKind]func() (*crd.Definition, error){},
	}
	for _, c := range draft.Changes {
		t.created[c.Object] = c.Action == plan.Create
	}
	for kind, o := range draft.Definitions() {
		t.definitions[kind] = sync.OnceValues(func() (*crd.Definition, error) { return crd.Parse(o) })
	}
	return t
}

// All dry-runs every change. If the API server refuses an update only because of immutable fields, the result for that
// object has a recreate to use instead.
func (t *DryRunner) All(ctx context.Context) (map[kube.ID]plan.DryRun, error) {
	results := make([]plan.DryRun, len(t.draft.Changes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Parallel)
	for i, c := range t.draft.Changes {
		group.Go(func() (err error) {
			results[i], err = t.One(ctx, c)
			return err
		})
	}
	err := group.Wait()
	runs := map[kube.ID]plan.DryRun{}
	for i, c := range t.draft.Changes {
		runs[c.Object] = results[i]
	}
	return runs, err
}

// One dry-runs one change. If the change is refused, it also finds out which kept edits cause the refusal.
func (t *DryRunner) One(ctx context.Context, drafted *plan.Change) (plan.DryRun, error) {
	c := new(*drafted) // The dry run may turn this copy into a recreate.
	run, err := dryRun{t, c}.run(ctx)
	if c.Action != drafted.Action {
		run.Recreate = c
	}
	if run.Refusal != "" && err == nil {
		if run.RejectedEdits = t.rejectedEdits(ctx, c); run.RejectedEdits != nil {
			run.Fix = "change the edit that does not fit the release, or give it up with --take"
		}
	}
	return run, err
}

// rejectedEdits returns a minimal set of kept edits without which the API server accepts the change, or nil if giving
// up edits does not help.
func (t *DryRunner) rejectedEdits(ctx context.Context, c *plan.Change) []string {
	fitsWithout := func(paths []string) bool {
		run, err := dryRun{t, c.Without(paths)}.run(ctx)
		return err == nil && run.Refusal == "" && run.Skipped == ""
	}
	notKept := func(e merge.Edit) bool { return e.Outcome != merge.Kept }
	kept := merge.Paths(slices.DeleteFunc(slices.Clone(c.Result.Edits), notKept))
	if kept == nil || !fitsWithout(kept) {
		return nil
	}
	for i := len(kept) - 1; i >= 0 && len(kept) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(kept), i, i+1); fitsWithout(fewer) {
			kept = fewer
		}
	}
	return kept
}

// Offline validates an instance with the API server's validation code, for when the cluster does not have the new
// schema yet. It validates only what the release ships. The instance checks cover the live instance's other values.
func (t *DryRunner) Offline(ctx context.Context, c *plan.Change) plan.DryRun {
	definition, err := t.definitions[c.Object.GroupKind()]()
	if err != nil {
		return plan.DryRun{} // The dry run of the CRD itself reports this error.
	}
	var reasons []string
	for _, problem := range definition.Refusals(ctx, c.Shipped()) {
		reasons = append(reasons, problem.String())
	}
	if reasons == nil {
		return plan.DryRun{}
	}
	return plan.DryRun{
		Refusal: "the release's own CRD refuses it: " + strings.Join(text.Shorten(reasons, 5), "; "),
		Fix:     "correct the release",
	}
}
