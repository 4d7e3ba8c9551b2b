package olmdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// offer returns the Subscription's InstallPlan as an offer. A waiting one is read from the API server and checked.
func (d *Driver) offer(ctx context.Context, s *state) (driver.Offer, error) {
	offer := driver.Offer{Plan: new(kindPlan.absent(s.Name, ""))}
	if s.subscription == nil {
		return offer, nil
	}
	plan, state := s.Plan(s.subscription)
	if plan == nil {
		return offer, nil
	}
	offer.Plan = new(kindPlan.related(plan))
	offer.State, offer.Hop.To = state, s.subscription.Status.CurrentCSV
	if state == approval.StateFailed {
		offer.Note = "nothing was rolled back, and OLM does not try again: " + plan.Status.Message
	}
	if state != approval.StateWaiting {
		return offer, nil
	}

	pending, err := installplan.Read(ctx, d.Cluster, s.Namespace, plan)
	if err == nil {
		err = d.inspect(ctx, s, pending)
	}
	if err != nil {
		return offer, staleIfChanged(err)
	}
	offer.Offer, offer.Digest = pending.Offer(offer.Hop.To), pending.Digest
	offer.Approve = func(ctx context.Context) error { return staleIfChanged(pending.Approve(ctx)) }
	return offer, nil
}

func staleIfChanged(err error) error {
	if errors.Is(err, installplan.ErrChanged) {
		return driver.ErrStale
	}
	return err
}

// inspect attaches the rules of the other operators' policies to their hops, and runs the checks unless every policy
// has turned them off.
func (d *Driver) inspect(ctx context.Context, s *state, pending *installplan.Pending) error {
	wanted := s.policy.Rules.Checks != v1alpha1.ChecksOff
	for i := range pending.Hops {
		hop := &pending.Hops[i]
		if hop.Package == "" || hop.To == s.subscription.Status.CurrentCSV {
			continue
		}
		policies, err := d.host.Enforced(ctx, s.Name, hop.Package)
		if err != nil {
			return err
		}
		if len(policies) > 0 {
			hop.Rules = new(policies[0].Rules)
			hop.Rules.Invalid = hop.Rules.Invalid || len(policies) > 1
			wanted = wanted || hop.Rules.Checks != v1alpha1.ChecksOff
		}
	}
	if !wanted {
		return nil
	}
	err := pending.Check(ctx)
	for i := range pending.Hops {
		hop := &pending.Hops[i]
		hop.Findings = append(hop.Findings, installplan.NotRun(cmp.Or(hop.Rules, &s.policy.Rules).Overrides)...)
	}
	return err
}

// refresh handles a refused InstallPlan that may be hiding a fixed release, because OLM does not resolve again while an
// InstallPlan waits: https://github.com/operator-framework/operator-lifecycle-manager/issues/1871. It adds a note to
// the offer. If the channel's newest CSV has changed since the InstallPlan was first seen, and the policy allows that
// CSV, refresh also returns a write that deletes the InstallPlan.
func (s *state) refresh(offer *driver.Offer) []write {
	if offer.State != approval.StateWaiting {
		return nil
	}
	rules, hop := s.policy.Rules, offer.Hop
	followed := s.manifest.channel(s.policy.Spec.Subscription.Channel)
	plan, _ := s.Plan(s.subscription)
	offer.ChannelHead = followed.Head
	if last := s.policy.Status.Pending; last != nil && last.InstallPlan == plan.Name && last.ChannelHead != "" {
		offer.ChannelHead = last.ChannelHead
	}
	refused := !rules.Allows(hop.To, hop.Version) || check.Blocked(rules.Weigh(hop.Findings))
	if !refused || followed.Head == "" || followed.Head == hop.To ||
		!rules.Allows(followed.Head, followed.Description.Version) {
		return nil
	}
	offer.Note = fmt.Sprintf("the plan may be stale: the channel now ends at %s, "+
		"and if that skips %s, OLM offers it once InstallPlan/%s/%s is deleted",
		followed.Head, hop.To, s.Name, plan.Name)
	if offer.ChannelHead == followed.Head || len(offer.Others) > 0 || !s.mayDeletePlans() {
		return nil
	}
	return []write{{kind: kindPlan, before: plan}}
}

// mayDeletePlans reports whether deleting an InstallPlan is safe. It is not if OLM would not resolve again, or if a
// dependency's Subscription would keep referring to the deleted InstallPlan and block the namespace:
// https://github.com/operator-framework/operator-lifecycle-manager/pull/3883.
func (s *state) mayDeletePlans() bool {
	generated := func(sub olm.Subscription) bool { return sub.Annotations["olm.generated-by"] != "" }
	return s.subscription.Status.State == olm.SubscriptionStateUpgradePending &&
		!slices.ContainsFunc(s.Subscriptions, generated)
}

// failed returns the upgrade that was approved and has not succeeded, or nil.
func (s *state) failed() *v1alpha1.FailedUpgrade {
	if s.subscription != nil {
		if plan, state := s.Plan(s.subscription); state == approval.StateFailed {
			return &v1alpha1.FailedUpgrade{CSV: s.subscription.Status.CurrentCSV, Message: plan.Status.Message}
		}
	}
	if csv := s.csv(); csv != nil && csv.Status.Phase == olm.CSVPhaseFailed && csv.Name != s.running() {
		return &v1alpha1.FailedUpgrade{CSV: csv.Name, Message: csv.Status.Message}
	}
	return nil
}
