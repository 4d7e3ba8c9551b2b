package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/dryrun"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// gather runs the dry runs and the checks side by side.
func (p *planning) gather(ctx context.Context) (plan.Evidence, error) {
	p.Progress.Report("", "Checking")
	e := plan.Evidence{Overrides: p.request.Overrides, Notes: slices.Concat(p.request.Notes, p.target.notes), WithoutKeys: bundle.WithoutKeys}
	e.Reviewed = p.request.Expect != ""
	if err := p.foresee(ctx); err != nil {
		return e, err
	}
	if p.request.Await != nil {
		e.Await = p.request.Await(p.draft.After)
	}
	var (
		found   check.Result
		missing []check.Finding
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		found, err = check.Run(ctx, p.checkInput(ctx), p.checkReader())
		return err
	})
	group.Go(func() (err error) {
		e.DryRuns, err = p.trials().All(ctx)
		return err
	})
	group.Go(func() (err error) {
		missing, err = p.missingRights(ctx)
		return err
	})
	err := group.Wait()
	p.impacts = found.Impacts
	e.Findings = slices.Concat(p.target.unserved, found.Findings, p.migration.Warnings(), missing)
	return e, err
}

func (p *planning) trials() *dryrun.DryRunner {
	return dryrun.New(p.Cluster, p.draft, p.request.WillApply)
}

// checkInput describes the draft to the checks.
func (p *planning) checkInput(ctx context.Context) check.Input {
	return check.Input{
		Operation: check.Operation(p.draft.Operation()), Applier: check.ByOpgrade,
		From: p.draft.Version(), To: p.input.Release.Version,
		After: p.draft.After, Pruned: p.pruned(), APIs: p.apis,
		Required: check.RequiredBy(p.target.needs), Packages: p.installedPackages(p.apis),
		Migrators: p.migrators(ctx), Progress: p.sayChecked,
	}
}

// checkReader returns a Reader that shows the draft's objects as the draft saw them, and reads all else anew.
func (p *planning) checkReader() check.Reader {
	known := map[kube.ID]*kube.Object{}
	for _, o := range p.draft.After {
		known[kube.IDOf(o)] = p.input.Live[kube.IDOf(o)]
	}
	for _, id := range p.pruned() {
		known[id] = p.input.Live[id]
	}
	return live.NewReader(p.Cluster, p.apis, known)
}

// pruned lists the objects that the draft deletes.
func (p *planning) pruned() []kube.ID {
	var ids []kube.ID
	for _, c := range p.draft.Changes {
		if c.Action == plan.Delete {
			ids = append(ids, c.Object)
		}
	}
	return ids
}

// installedPackages returns the function for check.Input.Packages.
func (u *Upgrader) installedPackages(apis kube.APIs) func(context.Context) ([]check.Package, error) {
	return func(ctx context.Context) ([]check.Package, error) { return inventory.Packages(ctx, u.History, apis) }
}

func (u *Upgrader) sayChecked(crd string, read int) {
	u.Progress.Report("", fmt.Sprintf("Checking %s: %d instances", crd, read))
}

// missingRights blocks a run that could write its objects but not its revision.
func (p *planning) missingRights(ctx context.Context) ([]check.Finding, error) {
	if p.stateErr != nil {
		return []check.Finding{{
			ID: check.NewID(check.Unchecked, "revisions"), Check: check.Unchecked, Severity: check.Warn,
			Message: "you may not read revisions; no object carries an installation's label, so the plan takes it that there are none",
			Fix:     "ask for get and list on Secrets in namespace " + p.History.Namespace,
		}}, nil
	}
	if !p.request.WillApply || len(p.draft.Changes) == 0 {
		return nil, nil
	}
	missing, err := p.Cluster.MissingPermissions(ctx, p.History.Permissions()...)
	if missing == nil {
		return nil, err
	}
	return []check.Finding{{
		ID: check.NewID(check.Rejected, "state"), Check: check.Rejected, Severity: check.Block, Final: true,
		Message: fmt.Sprintf("you lack the rights to %s in namespace %s, where revisions and locks are kept", spell(missing), p.History.Namespace),
		Fix:     "ask for them, or name another --state-namespace",
	}}, nil
}

func spell(rights []cluster.Permission) string {
	var words []string
	for _, right := range rights {
		words = append(words, right.String())
	}
	return strings.Join(slices.Compact(words), ", ")
}
