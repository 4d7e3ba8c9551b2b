// Package dryrun has the server judge a draft's writes. Dry runs do not see each other, so a write that needs an
// earlier one of the plan is judged as well as it can be without.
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

// DryRunner are the dry runs of one draft.
type DryRunner struct {
	cluster *cluster.Client
	draft   *plan.Draft
	// willApply makes a missing right a refusal.
	willApply bool
	// created has the objects that the draft creates.
	created map[kube.ID]bool
	// definitions parse the release's CRDs on first use.
	definitions map[schema.GroupKind]func() (*crd.Definition, error)
}

// New prepares the dry runs. Offline needs no client.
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

// All judges every change. An update that the server refuses for immutable fields alone becomes a recreate.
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

// One judges one change.
func (t *DryRunner) One(ctx context.Context, drafted *plan.Change) (plan.DryRun, error) {
	c := new(*drafted) // The dry run may turn this copy into a recreate.
	run, err := dryRun{t, c}.run(ctx)
	if c.Action != drafted.Action {
		run.Recreate = c
	}
	if run.Refusal != "" && err == nil {
		if run.RejectedEdits = t.misfits(ctx, c); run.RejectedEdits != nil {
			run.Fix = "change the edit that does not fit the release, or give it up with --take"
		}
	}
	return run, err
}

// misfits returns a smallest set of kept edits without which the server takes the change, or nil if there is none.
func (t *DryRunner) misfits(ctx context.Context, c *plan.Change) []string {
	fitsWithout := func(paths []string) bool {
		run, err := dryRun{t, c.Without(paths)}.run(ctx)
		return err == nil && run.Refusal == "" && run.Skipped == ""
	}
	kept := merge.Paths(slices.DeleteFunc(slices.Clone(c.Result.Edits), func(e merge.Edit) bool { return e.Outcome != merge.Kept }))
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

// Offline validates an instance with the server's own code, for when the server does not have its schema yet.
// It judges what the release ships. What else the live instance holds is a matter for the instance checks.
func (t *DryRunner) Offline(ctx context.Context, c *plan.Change) plan.DryRun {
	definition, err := t.definitions[c.Object.GroupKind()]()
	if err != nil {
		return plan.DryRun{} // The CRD's own dry run says why.
	}
	var reasons []string
	for _, problem := range definition.Refusals(ctx, c.Shipped()) {
		reasons = append(reasons, problem.String())
	}
	if reasons == nil {
		return plan.DryRun{}
	}
	return plan.DryRun{Refusal: "the release's own CRD refuses it: " + strings.Join(text.Shorten(reasons, 5), "; "), Fix: "correct the release"}
}
