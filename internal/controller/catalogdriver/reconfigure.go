package catalogdriver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/upgrade"
)

// reconfigure plans the installed bundle again, to apply a changed config, operatorGroup, registry, patch or skip and
// to renew certificates. This needs no approval, so it does nothing if the bundle has been republished with different
// content.
func (s *state) reconfigure(ctx context.Context) (mismatch string, repairs []driver.Action, _ error) {
	b := s.installedBundle(ctx)
	at := func(revision int) string { return fmt.Sprint(revision, s.watched, b.Digest()) }
	if b == nil || s.republished(b) || s.cache.matched == at(s.revisions.base.Number) && !s.worthComparing() {
		return "", nil, nil
	}
	cause := s.cause(s.installed(), b)
	planned, err := s.plan(ctx, s.reapply(b))
	switch undone := s.revisions.undone(cause); {
	case err != nil:
		return "", nil, err
	case planned.Idle():
		s.cache.matched = at(s.revisions.base.Number)
		return "", nil, nil
	case undone != nil:
		return fmt.Sprintf("revision %d applied it and was rolled back, "+
			"so it is not applied again until the policy changes", undone.Number), nil, nil
	case planned.Blocked:
		return "applying it is held by " + approval.Summarize(planned.Findings, check.Block), nil, nil
	}
	run := func(ctx context.Context) ([]driver.Condition, error) {
		revision, err := s.apply(ctx, planned, cause)
		if err != nil {
			return nil, err
		}
		s.cache.matched = at(revision.Number)
		return []driver.Condition{subscription(driver.Good, "Updated", "the installation was updated to match the policy")}, nil
	}
	repairs = []driver.Action{{Description: "reconfigure " + s.installed(), Run: run}}
	return "a change to its settings, certificates or instances is due", repairs, nil
}

// worthComparing reports whether to plan the installed bundle although the installation has matched the policy before.
// Any change to the policy is a reason if the operator is not ready, because the plan may repair it.
func (s *state) worthComparing() bool {
	return s.status.CertificateDue || s.policyChanged() && !s.status.Ready()
}

// policyChanged reports whether the policy's status is still about an earlier spec.
func (s *state) policyChanged() bool {
	return s.policy.Status.ObservedGeneration != s.policy.Object.GetGeneration()
}

// reapply returns the request to apply the installed bundle again. Nobody approves that request, so it never accepts
// data loss, and keeps any newer CRDs that a rollback left in place.
func (s *state) reapply(installed *bundle.Bundle) upgrade.Request {
	request := s.upgradeTo(installed, s.policy.Rules)
	isDataLoss := func(name string) bool { return name == string(check.DataLoss) }
	request.Overrides.Accept = slices.DeleteFunc(slices.Clone(request.Overrides.Accept), isDataLoss)
	request.Release = source.Func(func(ctx context.Context, env source.Environment) (source.Rendered, error) {
		rendered, err := installed.Render(ctx, env)
		rendered.Release.Objects = withKeptCRDs(rendered.Release.Objects, s.history.Latest())
		return rendered, err
	})
	return request
}

// withKeptCRDs replaces the bundle's CRDs with the newer ones that a rollback has kept.
func withKeptCRDs(rendered []*kube.Object, recorded history.Content) []*kube.Object {
	spec := func(o *kube.Object) map[string]any { return kube.Map(o.Object, "spec") }
	objects, index := slices.Clone(rendered), kube.Index(recorded.Objects)
	// A CRD that differs only by the recorded patches is not a newer one. If they do not fit, nothing is patched.
	overlaid, _ := recorded.Overlay.Apply(source.Release{Objects: rendered})
	patched := kube.Index(overlaid.Release.Objects)
	for i, own := range objects {
		kept := index[kube.IDOf(own)]
		if kube.TypeOf(own) != kube.CRD || kept == nil || merge.SameSchemas(cmp.Or(patched[kube.IDOf(own)], own), kept) {
			continue
		}
		objects[i] = kept.DeepCopy()
		// The freshly rendered CRD has the current CA bundle for the conversion webhook.
		if own.GetAnnotations()[kube.CertificateAnnotation] != "" {
			spec(objects[i])["conversion"] = spec(own)["conversion"]
		}
	}
	return objects
}

// republished reports whether the catalog now has different content under the installed CSV's name.
func (s *state) republished(installed *bundle.Bundle) bool {
	if applied := s.revisions.origin().Bundle; applied != "" {
		return applied != installed.Digest()
	}
	// A revision that a person made does not record the bundle's digest. Render the bundle with that revision's
	// options, and compare the objects instead.
	recorded := kube.Index(s.history.Latest().Objects)
	rendered, err := bundle.Render(installed, bundle.Options{
		Namespace: s.history.Latest().Namespace, WatchNamespaces: s.history.Latest().WatchNamespaces, Now: s.revisions.base.Time,
		Config:       s.history.Latest().Config,
		Certificates: func(id kube.ID) (*kube.Object, error) { return recorded[id], nil },
		Installed:    recorded,
	})
	if err != nil {
		return true
	}
	if s.revisions.base.Operation == plan.Rollback {
		rendered.Release.Objects = withKeptCRDs(rendered.Release.Objects, s.history.Latest())
	}
	overlaid, err := s.history.Latest().Overlay.Apply(rendered.Release)
	if err != nil {
		return true
	}
	home := kube.NamespaceID(s.history.Latest().Namespace)
	applied := source.Release{Objects: s.history.Latest().Objects}.Only(func(o *kube.Object) bool { return kube.IDOf(o) != home })
	return applied.Digest() != overlaid.Release.Digest()
}
