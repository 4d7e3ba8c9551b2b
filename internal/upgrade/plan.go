package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/bundle"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// ErrNotInstalled is wrapped by the error for an installation that has no revision.
var ErrNotInstalled = errors.New("no such installation")

// ValidateName refuses a name that cannot be an installation's.
func ValidateName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name an installation: use at most 63 lower-case letters, digits and dashes", name)
	}
	return nil
}

func (u *Upgrader) notInstalled(name string) error {
	return fmt.Errorf("%s: %w in namespace %s; `opgrade status` lists them", name, ErrNotInstalled, u.History.Namespace)
}

// planning is the making of one plan.
type planning struct {
	*Upgrader
	request Request
	state   state
	// stateErr is set if the revisions could not be listed, and the plan does without.
	stateErr error
	apis     release.APIs
	target   target
	input    plan.Input
	draft    *plan.Draft

	// forecasts and impacts are what the checks found out about instances, and backups those to save.
	forecasts map[schema.GroupKind]*forecast
	impacts   []check.Impact
	backups   []history.Selection
}

// Plan works out the whole upgrade. It takes no lock, and writes nothing.
func (u *Upgrader) Plan(ctx context.Context, request Request) (*Plan, error) {
	if err := cmp.Or(ValidateName(request.Installation), request.Overrides.Validate()); err != nil {
		return nil, err
	}
	if request.Operation == plan.Orphan {
		return u.planOrphan(ctx, request)
	}
	p := &planning{Upgrader: u, request: request}
	if err := p.makeDraft(ctx); err != nil {
		return nil, err
	}
	evidence, err := p.gather(ctx)
	if err == nil && p.keepNewerCRDs(evidence.Findings) {
		evidence, err = p.gather(ctx)
	}
	if err == nil {
		err = charting{p, &evidence}.chart(ctx)
	}
	if err != nil {
		return nil, err
	}
	finished := p.draft.Finish(evidence)
	finished.Server = u.Cluster.Server
	if request.Operation == plan.Rollback {
		finished.From = p.state.log.Last().Version // After a failure, that is not the base's.
	}
	finished.Expect(request.Expect)
	return &Plan{Plan: finished, request: request, log: p.state.log, records: p.records(finished, evidence.Courses), backups: p.backups}, nil
}

func (p *planning) makeDraft(ctx context.Context) (err error) {
	p.Progress.Say("", "Reading the cluster")
	if p.apis, err = p.Cluster.APIs(ctx); err != nil {
		return err
	}
	// Whoever may not read Secrets can still plan for what was never applied, as the objects' labels tell.
	p.state, p.stateErr = p.readState(ctx, p.request.Installation)
	if p.stateErr != nil && (!apierrors.IsForbidden(p.stateErr) || p.request.WillApply || p.request.Operation != plan.Upgrade) {
		return p.stateErr
	}
	if p.target, err = p.findTarget(ctx); err != nil {
		return err
	}
	mirrored := p.target.Release
	mirrored.Objects = p.target.mirrors.Rewrite(mirrored.Objects)
	p.input = plan.Input{
		Installation: p.request.Installation, Operation: p.request.Operation, Options: p.request.Options,
		Release: mirrored, Past: p.state.past(p.target.base, p.target.mirrors), APIs: p.apis, Others: p.state.others,
	}
	p.input.Past.Attempts = append(p.state.transitions(), p.input.Past.Attempts...)
	if p.request.CRDsOnly {
		p.input = p.input.CRDsOnly()
	}
	if err := p.observe(ctx, &p.input); err != nil {
		return err
	}
	for _, live := range p.input.Live {
		if p.stateErr != nil && live.GetLabels()[release.InstallationLabel] != "" {
			return p.stateErr
		}
	}
	p.draft = plan.NewDraft(p.input)
	return nil
}

// gather runs the dry runs and the checks side by side.
func (p *planning) gather(ctx context.Context) (plan.Evidence, error) {
	p.Progress.Say("", "Checking")
	e := plan.Evidence{Overrides: p.request.Overrides, Notes: slices.Concat(p.request.Notes, p.target.notes), WithoutKeys: bundle.WithoutKeys}
	if err := p.foresee(ctx); err != nil {
		return e, err
	}
	if p.request.Await != nil {
		e.Await = p.request.Await(p.draft.After)
	}
	var (
		harm    check.Result
		missing []check.Finding
		unmet   []check.Finding
		request = p.harmRequest()
	)
	group, ctx := errgroup.WithContext(ctx)
	request.Migrators, request.CanMigrateStorage = p.migrators(ctx), true
	group.Go(func() (err error) {
		harm, err = Harm(ctx, p.Cluster, request)
		return err
	})
	group.Go(func() (err error) {
		e.DryRuns, err = p.dryRuns(ctx)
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
	p.impacts = harm.Impacts
	e.Findings = slices.Concat(harm.Findings, missing, unmet)
	return e, err
}

func (p *planning) harmRequest() HarmRequest {
	request := HarmRequest{
		Objects: p.draft.After, APIs: &p.apis, Live: p.input.Live, FirstInstall: p.draft.Operation() == plan.Install,
		Progress: func(crd string, read int) { p.Progress.Say("", fmt.Sprintf("Checking %s: %d instances", crd, read)) },
	}
	for _, c := range p.draft.Changes {
		if c.Action == plan.Delete {
			request.Pruned = append(request.Pruned, c.Object)
		}
	}
	return request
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
	missing, err := p.Cluster.Lacks(ctx, p.History.Rights()...)
	if missing == nil {
		return nil, err
	}
	return []check.Finding{{
		ID: check.NewID(check.Rejected, "state"), Check: check.Rejected, Severity: check.Block, Final: true,
		Message: fmt.Sprintf("you lack the rights to %s in namespace %s, where revisions and locks are kept", spell(missing), p.History.Namespace),
		Fix:     "ask for them, or name another --state-namespace",
	}}, nil
}

// planOrphan reads no revision, so that it is the way out for one that is damaged.
func (u *Upgrader) planOrphan(ctx context.Context, request Request) (*Plan, error) {
	s, err := u.readLog(ctx, request.Installation)
	if err != nil {
		return nil, err
	}
	if len(s.log) == 0 {
		return nil, u.notInstalled(request.Installation)
	}
	note := fmt.Sprintf("Its %d revisions are deleted, and every object stays as it is.", len(s.log))
	finished := plan.NewDraft(plan.Input{Installation: request.Installation, Operation: plan.Orphan}).Finish(plan.Evidence{Notes: []string{note}})
	finished.From, finished.Server = s.log.Last().Version, u.Cluster.Server
	finished.Expect(request.Expect)
	return &Plan{Plan: finished, request: request, log: s.log}, nil
}
