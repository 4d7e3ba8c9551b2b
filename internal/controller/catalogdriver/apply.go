package catalogdriver

import (
	"context"
	"slices"
	"strings"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/upgrade"
)

// request returns a request with the fields that all operations for the policy share.
func (s *state) request(operation plan.Operation) upgrade.Request {
	return upgrade.Request{
		Installation: s.policy.Package(), Operation: operation, Namespace: s.policy.Namespace(),
		WillApply: s.policy.Rules.Enforce, Timeout: s.Timeout,
	}
}

// upgradeTo returns the request to install or upgrade to a bundle under the given rules.
func (s *state) upgradeTo(b *bundle.Bundle, rules approval.Rules) upgrade.Request {
	request := s.request(plan.Upgrade)
	request.Release, request.Running = b, s.at.Running
	request.Config, request.WatchNamespaces = s.policy.Spec.Subscription.Config, s.watched
	request.Mirrors, request.Overlay = s.settings.forRequest(s.revisions.policyFields(), s.history.Latest().Mirrors)
	request.RollbackOnFailure, request.Overrides = s.revisions.base != nil || s.at.Running != nil, rules.Overrides
	if rules.Checks != v1alpha1.ChecksEnforce {
		request.Overrides = acceptAll()
	}
	return request
}

// acceptAll returns overrides that accept every check, so that only the blocks that cannot be accepted remain.
func acceptAll() (all check.Overrides) {
	for _, name := range check.Names() {
		all.Accept = append(all.Accept, string(name))
	}
	return all
}

// plan makes a plan, and returns driver.ErrStale if the revisions have changed since this pass read them. Such a plan
// could undo a rollback that someone made in the meantime.
func (s *state) plan(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	planned, err := s.Upgrader.Plan(ctx, request)
	if err == nil && !planned.MadeOn(s.history.Log) {
		return nil, driver.ErrStale
	}
	return planned, err
}

// cause returns what a revision records when the policy applies a bundle.
func (s *state) cause(csv string, b *bundle.Bundle) history.Cause {
	return history.Cause{
		Policy: generation(s.policy), CSV: csv, Bundle: b.Digest(), Fields: strings.Join(s.settings.fields, " "),
	}
}

// apply applies a plan, and records in the new revision which policy and bundle caused it.
func (s *state) apply(ctx context.Context, planned *upgrade.Plan, cause history.Cause) (history.Revision, error) {
	planned.Attribute(cause)
	for _, step := range planned.Steps {
		for i, target := range step.Targets {
			step.Targets[i].Health = failAtProgressDeadline(target.Health)
		}
	}
	return s.Upgrader.Apply(ctx, planned)
}

// failAtProgressDeadline wraps a health check so that it fails a Deployment that has exceeded its progress deadline. On the command
// line a person can choose to keep waiting, but the controller runs unattended.
func failAtProgressDeadline(checkHealth func(*kube.Object) health.State) func(*kube.Object) health.State {
	late := func(c map[string]any) bool {
		return c["type"] == "Progressing" && c["reason"] == "ProgressDeadlineExceeded"
	}
	return func(o *kube.Object) health.State {
		state := checkHealth(o)
		if !state.Ready && o != nil && kube.Field[int64](o.Object, "status", "observedGeneration") == o.GetGeneration() {
			state.Failed = state.Failed || slices.ContainsFunc(kube.Maps(o.Object, "status", "conditions"), late)
		}
		return state
	}
}
