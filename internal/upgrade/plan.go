package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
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

// planning is the making of one plan.
type planning struct {
	*Upgrader
	request Request
	state   history.State
	// stateErr is set if the revisions could not be listed, and the plan does without.
	stateErr error
	apis     kube.APIs
	target   target
	input    plan.Input
	draft    *plan.Draft

	migration preview.Migration
	// forecasts and impacts are what the checks found out about instances, and backups those to save.
	forecasts map[schema.GroupKind]*preview.Preview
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
	secrets := p.input.SecretValues()
	evidence, err := p.gather(ctx)
	if err == nil && p.keepNewerCRDs(evidence.Findings) {
		evidence, err = p.gather(ctx)
	}
	if err == nil {
		err = charting{p, &evidence}.chart(ctx)
	}
	if err != nil {
		return nil, secrets.HideIn(err)
	}
	finished := p.draft.Finish(evidence)
	finished.HideSecrets(secrets)
	finished.Server = u.Cluster.Server
	if request.Operation == plan.Rollback && !p.draft.Mismatched() {
		finished.From = p.state.Log.Last().Version // After a failure, that is not the base's.
	}
	finished.Expect(request.Expect)
	return &Plan{
		Plan: finished, request: request, log: p.state.Log, records: p.records(finished, evidence.CRDMigrations),
		backups: p.backups, saved: history.Fingerprints{}, planning: p, courses: evidence.CRDMigrations,
	}, nil
}

func (p *planning) makeDraft(ctx context.Context) (err error) {
	p.Progress.Report("", "Reading the cluster")
	if p.apis, err = p.Cluster.APIs(ctx); err != nil {
		return err
	}
	// Whoever may not read Secrets can still plan for what was never applied, as the objects' labels tell.
	p.state, p.stateErr = p.History.State(ctx, p.request.Installation)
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
		Release: mirrored, Past: p.state.Past(p.target.base, p.target.mirrors), APIs: p.apis, Others: p.state.OtherNames(),
	}
	p.input.Past.Guessed = p.target.guessedBase
	if p.request.CRDsOnly {
		p.input = p.input.CRDsOnly()
	}
	if err := p.observe(ctx, &p.input); err != nil {
		return err
	}
	for _, live := range p.input.Live {
		if p.stateErr != nil && kube.InstallationOf(live) != "" {
			return p.stateErr
		}
	}
	if err := p.refreshOthers(ctx); err != nil {
		return err
	}
	p.draft = plan.NewDraft(p.input)
	return nil
}

// planOrphan reads no revision, so that it is the way out for one that is damaged.
func (u *Upgrader) planOrphan(ctx context.Context, request Request) (*Plan, error) {
	log, err := u.History.Log(ctx, request.Installation)
	if err != nil {
		return nil, err
	}
	if len(log) == 0 {
		return nil, u.notInstalled(ctx, request.Installation)
	}
	note := fmt.Sprintf("Its %d revisions are deleted, and every object stays as it is.", len(log))
	finished := plan.NewDraft(plan.Input{Installation: request.Installation, Operation: plan.Orphan}).Finish(plan.Evidence{Notes: []string{note}})
	finished.From, finished.Server = log.Last().Version, u.Cluster.Server
	finished.Expect(request.Expect)
	return &Plan{Plan: finished, request: request, log: log}, nil
}
