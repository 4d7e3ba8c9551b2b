package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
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
		unmet   []check.Finding
		request = p.harmRequest()
	)
	group, ctx := errgroup.WithContext(ctx)
	request.Migrators, request.CanMigrateStorage = p.migrators(ctx), true
	group.Go(func() (err error) {
		found, err = live.Find(ctx, p.Cluster, request)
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
	group.Go(func() (err error) {
		unmet, err = p.Unmet(ctx, p.target.needs, p.apis.After(p.draft.After))
		return err
	})
	err := group.Wait()
	p.impacts = found.Impacts
	e.Findings = slices.Concat(withUnwritableFinal(found.Findings), p.target.unserved, p.migration.Warnings(), missing, unmet)
	return e, err
}

func (p *planning) trials() *dryrun.DryRunner {
	return dryrun.New(p.Cluster, p.draft, p.request.WillApply)
}

func (p *planning) harmRequest() live.Request {
	request := live.Request{
		Objects: p.draft.After, APIs: &p.apis, Live: p.input.Live, FirstInstall: p.draft.Operation() == plan.Install,
		Progress: p.sayChecked,
	}
	for _, c := range p.draft.Changes {
		if c.Action == plan.Delete {
			request.Pruned = append(request.Pruned, c.Object)
		}
	}
	return request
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
