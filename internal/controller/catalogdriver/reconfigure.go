package catalogdriver

import (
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

// reconfigure plans the installed bundle again, which brings in a changed config or operatorGroup and renews
// certificates. That needs no approval, so it never brings in content that was published since.
func (s *state) reconfigure(ctx context.Context) (mismatch string, repairs []driver.Action, _ error) {
	b := s.installedBundle(ctx)
	at := func(revision int) string { return fmt.Sprint(revision, s.watched) }
	if b == nil || s.republished(b) || s.memory.matched == at(s.past.base.Number) && !s.standing.CertificateDue {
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

// reapply requests the installed bundle again. Nobody approves that, so it undoes no rollback and erases no value.
func (s *state) reapply(installed *bundle.Bundle) upgrade.Request {
	request := s.upgradeTo(installed, s.policy.Rules)
	request.Overrides.Accept = slices.DeleteFunc(slices.Clone(request.Overrides.Accept), func(name string) bool { return name == string(check.DataLoss) })
	request.Release = source.Func(func(ctx context.Context, env source.Environment) (source.Rendered, error) {
		rendered, err := installed.Render(ctx, env)
		rendered.Release.Objects = withKeptCRDs(rendered.Release.Objects, s.history.Latest().Objects)
		return rendered, err
	})
	return request
}

// withKeptCRDs puts the newer CRDs that a rollback has kept in place of the bundle's own.
func withKeptCRDs(rendered, recorded []*kube.Object) []*kube.Object {
	spec := func(o *kube.Object) map[string]any { return kube.Map(o.Object, "spec") }
	objects, index := slices.Clone(rendered), kube.Index(recorded)
	for i, own := range objects {
		kept := index[kube.IDOf(own)]
		if kube.TypeOf(own) != kube.CRD || kept == nil || merge.SameSchemas(own, kept) {
			continue
		}
		objects[i] = kept.DeepCopy()
		if own.GetAnnotations()[kube.CertificateAnnotation] != "" { // It has the present CA.
			spec(objects[i])["conversion"] = spec(own)["conversion"]
		}
	}
	return objects
}

// republished reports that the catalog has other content under the installed CSV's name.
func (s *state) republished(installed *bundle.Bundle) bool {
	if applied := s.past.origin().Bundle; applied != "" {
		return applied != installed.Digest()
	}
	// A person's revision has no cause to tell by, so render the bundle as that run would have.
	recorded := kube.Index(s.history.Latest().Objects)
	rendered, err := bundle.Render(installed, bundle.Options{
		Namespace: s.history.Latest().Namespace, WatchNamespaces: s.history.Latest().WatchNamespaces, Now: s.past.base.Time,
		Config:       s.history.Latest().Config,
		Certificates: func(id kube.ID) (*kube.Object, error) { return recorded[id], nil },
	})
	if err != nil {
		return true
	}
	if s.past.base.Operation == plan.Rollback {
		rendered.Release.Objects = withKeptCRDs(rendered.Release.Objects, s.history.Latest().Objects)
	}
	home := kube.NamespaceID(s.history.Latest().Namespace)
	applied := source.Release{Objects: s.history.Latest().Objects}.Only(func(o *kube.Object) bool { return kube.IDOf(o) != home })
	return applied.Digest() != rendered.Release.Digest()
}
