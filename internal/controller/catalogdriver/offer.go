package catalogdriver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/upgrade"
)

// offer returns the operator's next upgrade in the catalog, planned and checked against the cluster.
func (s *state) offer(ctx context.Context) (driver.Offer, error) {
	idle := driver.Offer{Offer: approval.Offer{State: approval.StateIdle}}
	from, err := s.locate(ctx)
	if err != nil || from == nil {
		return idle, err
	}
	next, err := s.next(ctx, *from)
	if err != nil || next == nil {
		return idle, err
	}
	b := s.load(ctx, next.Name)
	if b == nil {
		return idle, nil
	}
	offer := driver.Offer{ChannelHead: s.channel.Head}
	offer.Hop = approval.Hop{
		Package: s.policy.Package(), From: from.String(), To: next.Name, Version: next.Version.String(),
		Unsettled: s.revisions.base != nil && len(s.revisions.attempts) == 0 && !s.status.Ready(),
	}
	if from.Version != nil {
		offer.Hop.FromVersion = from.Version.String()
	}
	cause := s.cause(next.Name, b)
	cause.Channel = digest(s.channel)
	switch undone := s.revisions.undone(cause); {
	case undone != nil && undone.Status == history.Failed && !s.startedLate():
		offer.State = approval.StateFailed
		offer.Note = "it is not tried again until the policy or the catalog changes: " + undone.Error
		return offer, nil
	case s.revisions.base != nil && (undone != nil || s.withdrawn(*next)):
		offer.Hop.RolledBack = true
	}
	err = s.inspect(ctx, &offer, b, cause)
	return offer, err
}

// withdrawn reports whether a person has rolled back from the entry, so that only a person may approve it again.
func (s *state) withdrawn(e catalog.Entry) bool {
	wanted := func(later string) bool { return s.policy.Rules.Allows(s.nameOf(later), later) }
	return s.revisions.withdrawn(e.Version.String(), wanted) || e.Name != s.installed() && s.revisions.ranRebuild(e.Name)
}

// startedLate reports whether a first install timed out but has become healthy since. Applying it again records the
// success.
func (s *state) startedLate() bool {
	return s.revisions.base == nil && len(s.revisions.attempts) == 1 && s.status.Ready()
}

// locate returns the operator's position in the catalog. It returns nil if the position depends on a bundle that
// cannot be loaded.
func (s *state) locate(ctx context.Context) (*catalog.Position, error) {
	if base := s.revisions.base; base != nil {
		from := s.cache.listed.Installed(s.installed(), base.Version)
		from.Name = s.installed()
		return &from, nil
	}
	first, err := s.next(ctx, catalog.Position{})
	if err != nil || first == nil {
		return nil, err
	}
	b := s.load(ctx, first.Name)
	if b == nil {
		return nil, nil
	}
	s.at, err = s.Upgrader.Locate(ctx, s.upgradeTo(b, s.policy.Rules), s.history, s.catalog())
	if s.at.Elsewhere != "" {
		return nil, policy.Invalid("spec.subscription: the package %s runs in namespace %s, and a cluster has it only once; "+
			"name that namespace", s.policy.Package(), s.at.Elsewhere)
	}
	return &s.at.Position, err
}

// inspect plans the hop and completes the offer. It adjusts the offer's rules so that they approve only a plan that
// can be applied.
func (s *state) inspect(ctx context.Context, offer *driver.Offer, b *bundle.Bundle, cause history.Cause) error {
	planned, granted, err := s.planGranted(ctx, b, offer.Hop.To)
	rules := *cmp.Or(granted, &s.policy.Rules)
	if err == nil && granted == nil {
		planned, err = s.plan(ctx, s.upgradeTo(b, rules))
	}
	if err != nil {
		return err
	}
	if planned.Idle() {
		offer.State = approval.StateIdle
		return nil
	}
	if granted != nil {
		offer.Hop.Unsettled, offer.Hop.RolledBack = false, false
	}
	// Some blocks, such as a conflict, apply in every checks mode. Enforce those, and accept the rest.
	if planned.Blocked && rules.Checks != v1alpha1.ChecksEnforce {
		rules.Checks, rules.Overrides = v1alpha1.ChecksEnforce, acceptAll()
	}
	offer.State, offer.Rules = approval.StateWaiting, &rules
	offer.Digest = s.digestOf(planned)
	offer.Hop.Findings, offer.Note = s.withDependencyFixes(planned, offer.Hop.To, b.Requirements)
	offer.Approve = func(ctx context.Context) error {
		_, err := s.apply(ctx, planned, cause)
		return err
	}
	return nil
}

// planGranted returns the plan that a person has approved and the rules that apply to it, or nil for both. An
// interrupted apply counts as approved, so that it can resume.
func (s *state) planGranted(ctx context.Context, b *bundle.Bundle, csv string) (*upgrade.Plan, *approval.Rules, error) {
	grant := grantOf(s.policy.Object)
	if grant.CSV != csv {
		grant = Grant{}
	}
	last := s.history.Log.Last().Cause
	resumes := s.revisions.interrupted() && last.CSV == csv && last.Bundle == b.Digest()
	if grant.CSV == "" && !resumes {
		return nil, nil, nil
	}
	rules := s.policy.Rules.Granted(grant.Accepted)
	planned, err := s.plan(ctx, s.upgradeTo(b, rules))
	if err != nil || !resumes && s.digestOf(planned) != grant.Digest {
		return nil, nil, err
	}
	return planned, &rules, nil
}

// digestOf returns a digest of a plan and of the revision that it starts from, so that an approval can be used only
// once. The plan's own digest is not enough, because the same plan comes up again after a rollback.
func (s *state) digestOf(planned *upgrade.Plan) string {
	last := s.history.Log.Last()
	return digest(fmt.Sprint(planned.Digest, last.Number, last.Time.UnixNano()))
}

func digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // Callers pass only plain data, so encoding cannot fail.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
