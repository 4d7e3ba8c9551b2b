package upgrade

import (
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/release/plan"
)

// Plan works out the whole upgrade. It takes no lock and writes nothing.
//
// Each stage returns a new value and leaves its inputs unchanged, and each is in the file of its name.
func (u *Upgrader) Plan(ctx context.Context, request Request) (*Plan, error) {
	if err := ValidateName(request.Installation); err != nil && request.Helm == nil { // Helm has its own rule.
		return nil, err
	}
	if err := request.Overrides.Validate(); err != nil {
		return nil, err
	}
	if request.Operation == plan.Orphan {
		return u.planOrphan(ctx, request)
	}
	target, err := u.resolve(ctx, request)
	if err != nil {
		return nil, err
	}
	snapshot, err := u.observe(ctx, target)
	if err != nil {
		return nil, err
	}
	draft := newDraft(target, snapshot)
	secrets := draft.Input().SecretValues()

	evaluation, err := u.evaluate(ctx, target, draft)
	if err != nil {
		return nil, secrets.HideIn(err)
	}
	if target = keepNewerCRDs(target, draft, evaluation); len(target.keptCRDs) > 0 {
		draft = newDraft(target, snapshot)
		if evaluation, err = u.evaluate(ctx, target, draft); err != nil {
			return nil, secrets.HideIn(err)
		}
	}
	schedule, err := newSchedule(target, draft, evaluation)
	if err != nil {
		return nil, secrets.HideIn(err)
	}
	verification, err := u.verify(ctx, target, draft, evaluation, schedule)
	if err != nil {
		return nil, secrets.HideIn(err)
	}
	p := finish(target, draft, evaluation, schedule, verification)
	p.HideSecrets(secrets)
	p.Server = u.Cluster.Server
	return p, nil
}

// planOrphan plans to delete an installation's revisions. It does not read their content, so it also works when one
// of them is damaged.
func (u *Upgrader) planOrphan(ctx context.Context, request Request) (*Plan, error) {
	log, err := u.History.Log(ctx, request.Installation)
	if err != nil {
		return nil, err
	}
	if len(log) == 0 {
		return nil, u.notInstalled(ctx, request.Installation)
	}
	note := fmt.Sprintf("Its %d revisions are deleted, and every object stays as it is.", len(log))
	draft := plan.NewDraft(plan.Input{Installation: request.Installation, Operation: plan.Orphan})
	finished := draft.Finish(plan.Evidence{Notes: []string{note}})
	finished.From, finished.Server = log.Last().Version, u.Cluster.Server
	finished.Expect(request.Expect)
	return &Plan{Plan: finished, request: request, log: log}, nil
}
