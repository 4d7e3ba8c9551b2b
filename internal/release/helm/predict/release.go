package predict

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/text"
)

// recordFindings reports what in the release's records stops Helm before it writes anything.
func (u Upgrade) recordFindings() []check.Finding {
	if u.Past.Unreadable != nil {
		return []check.Finding{{
			ID: check.NewID(check.Unchecked, string(check.HelmEdit), "record"), Check: check.Unchecked,
			Severity: check.Warn,
			Message: "without Helm's record, the release's state and its edits were not checked, and what Helm " +
				"deletes was inferred from the objects that you may list: " + u.Past.Unreadable.Error(),
			Fix: "run as a user who may list Secrets in namespace " + u.Release.Namespace,
		}}
	}
	var findings []check.Finding
	if last := u.Past.Last; last.Status.IsPending() || last.Status == common.StatusUninstalling {
		findings = append(findings, check.Finding{
			ID: check.NewID(check.StateMismatch, "pending"), Check: check.StateMismatch, Severity: check.Block,
			Message: fmt.Sprintf("`helm upgrade` would refuse to start: revision %d is %s", last.Revision, last.Status),
			Fix:     "wait if Helm is still running; otherwise run `helm rollback`, or `opgrade helm upgrade`",
		})
	}
	for _, o := range u.Past.Stored {
		if id := kube.IDOf(o); !u.APIs.Serves(o.GroupVersionKind()) {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.StateMismatch, id.String()), Check: check.StateMismatch, Severity: check.Block,
				Message: fmt.Sprintf("`helm upgrade` would refuse to start: its stored manifest has %s at %s, "+
					"which the cluster no longer serves", id, o.GetAPIVersion()),
				Fix: "upgrade once with `opgrade helm upgrade`, or rewrite the record with the plugin mapkubeapis",
			}.About(id))
		}
	}
	return findings
}

// flagFindings reports a flag that Helm refuses with the apply method that it would use.
func (u Upgrade) flagFindings() []check.Finding {
	f := check.Finding{ID: check.NewID(check.Rejected, "flags"), Check: check.Rejected, Severity: check.Block}
	switch serverSide := u.AppliesServerSide(); {
	case u.ForceConflicts && !serverSide:
		f.Message = "`helm upgrade` would fail: --force-conflicts needs server-side apply"
		f.Fix = "leave it out, or pass --server-side=true"
	case u.ForceReplace && serverSide:
		f.Message = "`helm upgrade` would fail: --force-replace cannot be used with server-side apply"
		f.Fix = "leave it out, or pass --server-side=false"
	default:
		return nil
	}
	return []check.Finding{f}
}

// unservedKinds reports the templated objects whose API the chart itself has yet to add. Helm looks up every kind
// before its first write. The requirements check reports the APIs that not even the chart provides.
func (u Upgrade) unservedKinds() []check.Finding {
	served, eventually := u.APIs, u.APIs.After(slices.Concat(u.CRDs, u.Templates))
	if u.Past.New {
		served = u.APIs.After(u.CRDs)
	}
	var findings []check.Finding
	for _, o := range u.Templates {
		if id, gvk := kube.IDOf(o), o.GroupVersionKind(); !served.Serves(gvk) && eventually.Serves(gvk) {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.Requirements, id.String()), Check: check.Requirements, Severity: check.Block,
				Message: fmt.Sprintf("`helm upgrade` would refuse to start: the cluster does not serve %s at %s yet",
					gvk.Kind, gvk.GroupVersion()),
				Fix: "apply the chart's CRD first, or upgrade with `opgrade helm upgrade`, which does that",
			}.About(id))
		}
	}
	return findings
}

// staleCRDs warns of the objects in crds/ that are missing from the cluster or differ from it.
func (p *predictor) staleCRDs(deleted []kube.ID) []check.Finding {
	var findings []check.Finding
	for _, o := range p.CRDs {
		id := kube.IDOf(o)
		live, readable := p.live[id]
		if p.Past.New || !readable || slices.Contains(deleted, id) {
			continue
		}
		f := check.Finding{
			ID: check.NewID(check.StaleCRD, id.Name), Check: check.StaleCRD, Severity: check.Warn,
			Message: "`helm upgrade` ignores crds/, so it would not create " + id.String(),
			Fix:     "upgrade with `opgrade helm upgrade`, or first apply the CRDs with `opgrade apply --crds-only`",
		}
		if live != nil {
			next, take := normalised(o), func(merge.Edit) merge.Outcome { return merge.Taken }
			diffs := merge.Merge(merge.Input{Base: next, Live: live, New: next, Decide: take}).Diffs
			if !slices.ContainsFunc(diffs, func(d merge.Diff) bool {
				return d.To != nil && strings.HasPrefix(d.Path, "spec")
			}) {
				continue
			}
			f.Message = "`helm upgrade` ignores crds/, so it would leave " + id.String() + " out of date"
			changes, _ := crd.Summary(live, next) // The checks of instances report a CRD that does not parse.
			f.Details = text.Shorten(changes, 5)
		}
		findings = append(findings, f.About(id))
	}
	return findings
}

// hookFindings warns of the hooks that Helm would run, and blocks those that delete a Namespace or a volume.
func (p *predictor) hookFindings() []check.Finding {
	events := []helmrelease.HookEvent{helmrelease.HookPreUpgrade, helmrelease.HookPostUpgrade}
	if p.Past.New {
		events = []helmrelease.HookEvent{helmrelease.HookPreInstall, helmrelease.HookPostInstall}
	}
	var findings []check.Finding
	byEvent := map[helmrelease.HookEvent][]kube.ID{}
	for _, o := range p.Hooks {
		id, runs := kube.IDOf(o), false
		for _, event := range events {
			if strings.Contains(strings.ToLower(o.GetAnnotations()[helmrelease.HookAnnotation]), string(event)) {
				byEvent[event], runs = append(byEvent[event], id), true
			}
		}
		if live, readable := p.live[id]; runs && helm.HookDeletesData(o) && (live != nil || !readable) {
			findings = append(findings, helm.DeletedAsHook(id))
		}
	}
	for _, event := range events {
		findings = append(findings, helm.UncheckedHooks(event, byEvent[event])...)
	}
	return findings
}

// DroppedValues warns of the user's earlier values that the upgrade forgets.
func DroppedValues(changes chart.ValueChanges) []check.Finding {
	if len(changes.Dropped) == 0 {
		return nil
	}
	return []check.Finding{{
		ID: check.NewID(check.DroppedValue, "values"), Check: check.DroppedValue, Severity: check.Warn,
		Message: fmt.Sprintf("`helm upgrade` would drop %s that you set earlier",
			text.Count(len(changes.Dropped), "value")),
		Details: changes.Dropped,
		Fix:     "give them again, or pass --reset-then-reuse-values",
	}}
}
