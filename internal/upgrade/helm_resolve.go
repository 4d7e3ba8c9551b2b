package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
)

// helmTarget is what a target has in addition if it is a Helm release.
type helmTarget struct {
	helmState
	operation plan.Operation
	// next is the record of the new revision. Apply changes its status and the results of its hooks.
	next *helm.Record
	// resumes reports that next is stored already, because an interrupted run of the same request left it pending.
	resumes bool
	// digest identifies the request, so that a later run can tell whether it repeats it.
	digest string
	// untemplated are the objects that are applied although the manifest lacks them, such as those in crds/.
	untemplated []*kube.Object
	// newNamespace is the release's Namespace if the plan creates it.
	newNamespace kube.ID
	hooks        helm.Hooks
	stable       chart.Stable
	findings     []check.Finding
	// secrets are the values that the chart was given or has looked up.
	secrets kube.SecretValues
}

// earlier returns the entries before the new revision.
func (h *helmTarget) earlier() helm.History {
	if h.resumes {
		return h.entries[:len(h.entries)-1]
	}
	return h.entries
}

// resume makes the target finish the interrupted revision with its stored manifest, if the request is the same. The
// objects and hooks that were written already then agree with the rest, even if the chart draws random values.
func (h *helmTarget) resume() bool {
	if r := h.interrupted(); r != nil && r.supplement.Digest == h.digest {
		h.resumes, h.next, h.untemplated = true, r.record, r.supplement.Content.Objects
		h.stable = chart.Stable{Hooks: h.next.Hooks}
	}
	return h.resumes
}

func (b helmBackend) resolve(ctx context.Context, request Request, apis kube.APIs) (target, error) {
	s, err := b.readState(ctx)
	if err != nil {
		return target{}, err
	}
	if err := b.checkInstalled(s.entries, request); err != nil {
		return target{}, err
	}
	t := target{request: request, apis: apis, namespace: b.records.Namespace}
	t.helm = &helmTarget{helmState: s, operation: request.Operation, findings: b.leftPending(s)}
	// Parsing the stored manifests takes about as long as rendering the chart, so the two overlap.
	var state history.State
	var stateErr error
	var group sync.WaitGroup
	group.Go(func() { state, stateErr = b.inOwnTerms(s, apis) })
	t, err = b.withRecord(ctx, t)
	group.Wait()
	if err := cmp.Or(stateErr, err); err != nil {
		return target{}, err
	}
	t.state = state
	return b.withNamespace(ctx, t)
}

// withRecord returns the target with the record of the new revision, and with the objects and hooks in it.
func (b helmBackend) withRecord(ctx context.Context, t target) (_ target, err error) {
	if t.request.Operation == plan.Rollback {
		t, err = b.withRevision(ctx, t)
	} else {
		t, err = b.withChart(ctx, t)
	}
	if err != nil {
		return t, err
	}
	if t.helm.resumes {
		t = t.withNotes(fmt.Sprintf("This finishes revision %d, which was interrupted. "+
			"Hooks that have succeeded do not run again.", t.helm.next.Version))
	} else if err := t.helm.next.CheckSize(); err != nil {
		return t, err
	}
	return t.withManifest()
}

func (b helmBackend) checkInstalled(entries helm.History, request Request) error {
	switch namespace := b.records.Namespace; {
	case entries.Last().Status == common.StatusUninstalling:
		return fmt.Errorf("the Helm release %s is being uninstalled; finish that with `helm uninstall %[1]s -n %s`",
			b.name, namespace)
	case request.Operation == plan.Rollback && len(entries) == 0:
		return fmt.Errorf("namespace %s has no Helm release %s; check -n against `helm list -A`", namespace, b.name)
	case request.Operation == plan.Upgrade && !entries.Installed() && !request.Helm.Install:
		return fmt.Errorf("namespace %s has no Helm release %s; check -n against `helm list -A`, or pass --install",
			namespace, b.name)
	}
	return nil
}

// leftPending blocks if Helm has left the newest revision pending, because Helm may still be at work on it.
func (b helmBackend) leftPending(s helmState) []check.Finding {
	last := s.entries.Last()
	if !last.Status.IsPending() || s.interrupted() != nil {
		return nil
	}
	return []check.Finding{{
		ID: check.NewID(check.StateMismatch, "pending"), Check: check.StateMismatch, Severity: check.Block,
		Message: fmt.Sprintf("revision %d has been %s since %s: Helm is still at work on it, or was interrupted",
			last.Revision, last.Status, last.Created.UTC().Format(time.RFC3339)),
		Fix: "make sure that no Helm is running, then accept this to mark that revision as failed and go on",
	}}
}

// withChart returns the target of an install or an upgrade. A release that has never succeeded is installed again, with
// its install hooks.
func (b helmBackend) withChart(ctx context.Context, t target) (target, error) {
	h, options := t.helm, t.request.Helm
	render := options.Chart
	render.Name, render.Namespace, render.IsUpgrade = b.name, t.namespace, h.base != nil
	render.Cluster = chart.Cluster{APIs: t.apis, Reader: b.records.Cluster}
	render.Revision = h.entries.Last().Revision + 1
	if previous := cmp.Or(h.base, h.latest()); previous != nil {
		render.Previous = previous.record.Previous()
	}
	if h.base == nil {
		h.operation = plan.Install
	}
	output, err := render.Run(ctx)
	if err != nil {
		return t, err
	}
	h.digest = fmt.Sprint(output.InputDigest(), options.NoHooks, options.SkipCRDs)
	h.findings = append(h.findings, check.UnreadValues(output.UnreadValues(ctx))...)
	h.secrets = output.SecretValues()
	if !h.resume() {
		h.next, h.stable = b.asNext(h, helm.NewRecord(output)), output.Stable(ctx)
		if !options.SkipCRDs {
			h.untemplated = output.CRDs
		}
		if options.KeepManifest && h.onlyRendersAnew(ctx, render, output) {
			content := h.base.record.Release
			content.Info = &helmrelease.Info{Notes: content.Info.Notes}
			h.next, h.stable = b.asNext(h, &helm.Record{Release: content}), chart.Stable{Hooks: content.Hooks}
			t = t.withNotes(fmt.Sprintf("The chart renders differently each time. Revision %d has this chart and "+
				"these values, so its manifest stays. To render anew, leave out --wave.", content.Version))
		}
	}
	t.release.Source, t.release.Origin = render.Chart.Source, render.Chart.Origin
	return t.withNotes(output.PlanNotes()...), nil
}

// onlyRendersAnew reports whether the deployed revision came from the same request, and has another manifest because
// the chart draws random values or reads the revision's number.
func (h *helmTarget) onlyRendersAnew(ctx context.Context, render chart.Request, output *chart.Output) bool {
	if h.base == nil || len(h.attempts) > 0 || h.base.supplement.Digest != h.digest ||
		h.base.record.Manifest == output.Manifest {
		return false
	}
	if output.Random {
		return true
	}
	render.Revision, render.IsUpgrade = h.base.record.Version, h.base.supplement.Operation != plan.Install
	again, err := render.Run(ctx)
	return err == nil && again.Manifest == h.base.record.Manifest
}

// withRevision returns the target of a rollback. It comes from the stored manifest, because a record lacks the
// subcharts that a render would need.
func (b helmBackend) withRevision(ctx context.Context, t target) (target, error) {
	h := t.helm
	if t.restores = cmp.Or(t.request.Revision, h.rollbackTarget(b.logOf(h.entries))); t.restores == 0 {
		return t, fmt.Errorf("the Helm release %s has no earlier revision that succeeded; see `helm history %[1]s -n %s`",
			b.name, t.namespace)
	}
	h.digest = fmt.Sprint("rollback to ", t.restores, t.request.Helm.NoHooks)
	t.release.Source = fmt.Sprintf("revision %d", t.restores)
	if t = t.withNotes(fmt.Sprintf("This returns to revision %d.", t.restores)); h.resume() {
		return t, nil
	}
	old, err := b.readRevision(ctx, h.helmState, t.restores)
	if err != nil {
		return t, err
	}
	content := old.record.Release
	content.Info = &helmrelease.Info{Notes: content.Info.Notes, RollbackRevision: t.restores}
	h.next, h.stable = b.asNext(h, &helm.Record{Release: content}), chart.Stable{Hooks: content.Hooks}
	if h.untemplated = old.supplement.Content.Objects; !old.ours {
		h.untemplated, err = old.record.CRDs()
	}
	return t, err
}

// rollbackTarget returns the revision to roll back to if the user names none, or 0. It is the first of these that
// applies: the target of an unfinished rollback, the base if later revisions are unfinished, and the last revision
// that succeeded before the base.
func (s helmState) rollbackTarget(log history.Log) int {
	switch {
	case len(s.attempts) > 0 && s.latest().supplement.Restores != 0:
		return s.latest().supplement.Restores
	case s.base == nil:
		return 0
	case len(s.attempts) > 0:
		return s.base.record.Version
	}
	for _, r := range slices.Backward(log) {
		if r.Number < s.base.record.Version && r.Status == history.Succeeded {
			return r.Number
		}
	}
	return 0
}

// asNext makes r the pending record of the next revision. The apply method stays as it was, so that plain Helm
// goes on as before. A new release is server-side, as it is in Helm 4.
func (b helmBackend) asNext(h *helmTarget, r *helm.Record) *helm.Record {
	r.Name, r.Namespace, r.Version = b.name, b.records.Namespace, h.entries.Last().Revision+1
	r.SetStatus(helm.Status("pending-"+h.operation), "Being applied by opgrade")
	r.ApplyMethod, r.Info.FirstDeployed = string(helmrelease.ApplyMethodServerSideApply), time.Now()
	if latest := h.latest(); latest != nil {
		r.ApplyMethod, r.Labels = latest.record.ApplyMethod, latest.record.Labels
		r.Info.FirstDeployed = latest.record.Info.FirstDeployed
	}
	return r
}

// withManifest returns the target with the objects and hooks of the new record. Reading them from the record ensures
// that the plan shows what is stored, and that the next plan finds the same base.
func (t target) withManifest() (target, error) {
	h := t.helm
	shipped, err := h.next.Shipped(t.apis.After(h.untemplated).Scope)
	if err != nil {
		return t, err
	}
	apis := t.apis.After(slices.Concat(h.untemplated, shipped.Objects))
	if !t.request.Helm.NoHooks {
		if h.hooks, err = h.next.HooksFor(h.operation, apis); err != nil {
			return t, err
		}
	}
	others := source.Release{Source: t.release.Source}
	for _, o := range withOthers(h.untemplated, h.hooks.Definitions) {
		o = o.DeepCopy()
		kube.Normalize(o)
		others.Objects = append(others.Objects, o)
	}
	others, err = others.InNamespace(t.namespace, apis.Scope)
	t.release.Version, t.release.Objects = shipped.Version, withOthers(shipped.Objects, others.Objects)
	return t, err
}

// withNamespace adds the release's Namespace to the target if it is missing and may be created.
func (b helmBackend) withNamespace(ctx context.Context, t target) (target, error) {
	if len(t.helm.entries) > 0 {
		return t, nil
	}
	at := kube.NamespaceAddress(t.namespace)
	switch live, err := b.records.Cluster.Get(ctx, at); {
	case live != nil || apierrors.IsForbidden(err):
		return t, nil
	case err != nil:
		return t, err
	case !t.request.Helm.CreateNamespace:
		return t, fmt.Errorf("namespace %s does not exist; pass --create-namespace", t.namespace)
	}
	namespace := &kube.Object{Object: map[string]any{"apiVersion": at.Version, "kind": at.Kind}}
	namespace.SetName(at.Name)
	t.helm.newNamespace, t.release.Objects = at.ID, withOthers(t.release.Objects, []*kube.Object{namespace})
	return t, nil
}
