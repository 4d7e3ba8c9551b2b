package catalogdriver

import (
	"cmp"
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// propose adds the repairs and the offer to seen, and returns the condition that says whether the installation matches
// the policy.
func (s *state) propose(ctx context.Context, seen *driver.Observation) (verdict driver.Condition, err error) {
	verdict = subscription(driver.Good, "Matches", "the installation matches the policy")
	if s.revisions.base == nil {
		verdict = subscription(driver.Bad, "Missing", "the operator is not installed")
	}
	if s.revisions.byHand() {
		seen.Offer = s.manualRevisionOffer()
		return verdict, nil
	}
	if s.revisions.needsRollback() {
		if seen.Repairs, err = s.rollback(ctx); err != nil || len(seen.Repairs) > 0 {
			return verdict, err
		}
	}
	if s.channel == nil {
		return verdict, nil
	}
	if s.knownIdle() {
		seen.Offer.State = approval.StateIdle
		return verdict, nil
	}
	settled := s.revisions.base != nil && len(s.revisions.attempts) == 0
	if settled {
		mismatch, repairs, err := s.reconfigure(ctx)
		if mismatch != "" {
			verdict = subscription(driver.Bad, "Mismatch", "the installation does not match the policy: "+mismatch)
		}
		if seen.Repairs = repairs; err != nil || len(repairs) > 0 && s.policy.Rules.Enforce {
			return verdict, err
		}
	}
	seen.Offer, err = s.offer(ctx)
	if s.at.Running != nil {
		verdict = subscription(driver.Bad, "Missing", s.takeoverMessage(seen.Offer))
	}
	if settled && verdict.Verdict == driver.Good && seen.Offer.Hop.To == "" && cmp.Or(err, s.catalogErr) == nil {
		s.markIdle()
	}
	return verdict, err
}

// takeoverMessage describes an operator that is running but that opgrade has no revisions for.
func (s *state) takeoverMessage(offer driver.Offer) string {
	if offer.Hop.To == "" && s.catalogErr == nil {
		return fmt.Sprintf("the operator already runs as %s, from which the channel has no path; "+
			"upgrade it with `opgrade apply %s BUNDLE --base INSTALLED`, and the policy takes over", s.at, s.policy.Package())
	}
	return fmt.Sprintf("the operator already runs as %s, and taking it over is an upgrade", s.at)
}

// manualRevisionOffer returns an offer that makes the controller wait while a revision that a person started is unfinished.
func (s *state) manualRevisionOffer() driver.Offer {
	last := s.history.Log.Last()
	note := fmt.Sprintf("revision %d was made by hand, so the policy waits until it is finished or rolled back",
		last.Number)
	offer := driver.Offer{Note: note}
	offer.State, offer.Hop.To = approval.StateInstalling, s.nameOf(last.Version)
	if last.Status == history.Failed {
		offer.State = approval.StateFailed
	}
	return offer
}

// rollback returns the action that rolls back a failed revision, or no action if the checks block the rollback.
func (s *state) rollback(ctx context.Context) ([]driver.Action, error) {
	back, err := s.plan(ctx, s.request(plan.Rollback).Unattended())
	if err != nil {
		return nil, err
	}
	if back.Blocked {
		s.rollbackHeld = approval.Summarize(back.Findings, check.Block)
		return nil, nil
	}
	run := func(ctx context.Context) ([]driver.Condition, error) {
		_, err := s.Upgrader.Apply(ctx, back)
		return nil, err
	}
	return []driver.Action{{Description: "roll back to " + s.installed(), Run: run}}, nil
}
