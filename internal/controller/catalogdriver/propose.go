package catalogdriver

import (
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/bundle"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/merge"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/internal/upgrade"
)

// propose adds the repairs and the offer, and returns the verdict on whether the installation is as the policy describes it.
func (s *state) propose(ctx context.Context, seen *driver.Observation) (verdict driver.Condition, err error) {
	verdict = subscription(driver.Good, "Matches", "the installation matches the policy")
	if s.past.base == nil {
		verdict = subscription(driver.Bad, "Missing", "the operator is not installed")
	}
	if s.past.byHand() {
		seen.Offer = s.personsOffer()
		return verdict, nil
	}
	if s.past.needsRollback() {
		if seen.Repairs, err = s.rollback(ctx); err != nil || len(seen.Repairs) > 0 {
			return verdict, err
		}
	}
	if s.channel == nil {
		return verdict, nil
	}
	if s.past.base != nil && len(s.past.attempts) == 0 {
		mismatch, repairs, err := s.reconfigure(ctx)
		if mismatch != "" {
			verdict = subscription(driver.Bad, "Mismatch", "the installation does not match the policy: "+mismatch)
		}
		if seen.Repairs = repairs; err != nil || len(repairs) > 0 && s.policy.Rules.Enforce {
			return verdict, err
		}
	}
	seen.Offer, err = s.offer(ctx)
	return verdict, err
}

// personsOffer keeps the controller out of a run that a person started.
func (s *state) personsOffer() driver.Offer {
	last := s.record.Log.Last()
	offer := driver.Offer{Note: fmt.Sprintf("revision %d was made by hand, so the policy waits until it is finished or rolled back", last.Number)}
	offer.State, offer.Hop.To = approval.StateInstalling, s.nameOf(last.Version)
	if last.Status == history.Failed {
		offer.State = approval.StateFailed
	}
	return offer
}

// rollback finishes undoing a failed attempt, unless the checks find harm in that.
func (s *state) rollback(ctx context.Context) ([]driver.Action, error) {
	request := s.request(plan.Rollback)
	request.OnConflict, request.Overrides.Accept = merge.Kept, []string{string(check.Recreate)}
	back, err := s.plan(ctx, request)
	if err != nil || back.Blocked {
		return nil, err
	}
	return []driver.Action{{Description: "roll back to " + s.installed(), Run: func(ctx context.Context) ([]driver.Condition, error) {
		_, err := s.Upgrader.Apply(ctx, back)
		return nil, err
	}}}, nil
}

// reconfigure plans the installed bundle again, which brings in a changed config or operatorGroup and renews
// certificates. That needs no approval, so it never brings in content that was published since.
func (s *state) reconfigure(ctx context.Context) (mismatch string, repairs []driver.Action, _ error) {
	b := s.installedBundle(ctx)
	at := func(revision int) string { return fmt.Sprint(revision, s.watched) }
	expiring := len(s.standing.Warnings) > 0
	if b == nil || s.republished(b) || s.memory.matched == at(s.past.base.Number) && !expiring {
		return "", nil, nil
	}
	cause := history.Cause{Policy: generation(s.policy), CSV: s.installed(), Bundle: b.Digest()}
	planned, err := s.plan(ctx, s.reapply(b))
	switch undone := s.past.undone(cause); {
	case err != nil:
		return "", nil, err
	case planned.Idle():
		s.memory.matched = at(s.past.base.Number)
		return "", nil, nil
	case undone != nil:
		return fmt.Sprintf("revision %d applied it and was rolled back, so it is not applied again until the policy changes", undone.Number), nil, nil
	case planned.Blocked:
		return "applying it is held by " + approval.Summarize(planned.Findings, check.Block), nil, nil
	}
	run := func(ctx context.Context) ([]driver.Condition, error) {
		revision, err := s.apply(ctx, planned, cause)
		if err != nil {
			return nil, err
		}
		s.memory.matched = at(revision.Number)
		return []driver.Condition{subscription(driver.Good, "Updated", "the installation was updated to match the policy")}, nil
	}
	return "a change to its config, targets, certificates or instances is due", []driver.Action{{Description: "reconfigure " + s.installed(), Run: run}}, nil
}

// installedBundle is nil if the channel no longer has it, or it cannot be loaded.
func (s *state) installedBundle(ctx context.Context) *bundle.Bundle {
	entry, err := s.channel.Entry(s.installed())
	if err != nil {
		return nil
	}
	return s.load(ctx, entry.Name)
}

// load returns nil for a bundle that cannot be loaded, which counts against the catalog.
func (s *state) load(ctx context.Context, name string) *bundle.Bundle {
	b, err := s.memory.bundle(ctx, name)
	if err != nil {
		s.trouble = err
	}
	return b
}

func (s *state) upgradeTo(b *bundle.Bundle, rules approval.Rules) upgrade.Request {
	request := s.request(plan.Upgrade)
	request.Release, request.WatchNamespaces = upgrade.Bundled(b, s.policy.Spec.Subscription.Config), s.watched
	request.RollbackOnFailure, request.Overrides = s.past.base != nil, rules.Overrides
	if rules.Checks != v1alpha1.ChecksEnforce {
		request.Overrides = acceptAll()
	}
	return request
}

// acceptAll leaves only the blocks that nobody can accept.
func acceptAll() (all check.Overrides) {
	for _, name := range check.Names() {
		all.Accept = append(all.Accept, string(name))
	}
	return all
}

func (s *state) apply(ctx context.Context, planned *upgrade.Plan, cause history.Cause) (history.Revision, error) {
	planned.Attribute(cause)
	for _, step := range planned.Steps {
		for i, target := range step.Targets {
			step.Targets[i].Judge = impatient(target.Judge)
		}
	}
	return s.Upgrader.Apply(ctx, planned)
}

// impatient gives up on a Deployment that is past its own deadline. A person can choose to wait on, but nobody is watching.
func impatient(judge func(*release.Object) health.State) func(*release.Object) health.State {
	late := func(c map[string]any) bool {
		return c["type"] == "Progressing" && c["reason"] == "ProgressDeadlineExceeded"
	}
	return func(o *release.Object) health.State {
		state := judge(o)
		if !state.Ready && o != nil && release.Field[int64](o.Object, "status", "observedGeneration") == o.GetGeneration() {
			state.Failed = state.Failed || slices.ContainsFunc(release.Maps(o.Object, "status", "conditions"), late)
		}
		return state
	}
}
