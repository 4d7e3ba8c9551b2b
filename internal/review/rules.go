package review

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/gitops"
)

// identityChanges describes the changes to a HelmRelease for which Flux uninstalls the release.
func identityChanges(p *pair) []string {
	if p.before == nil || p.after == nil || p.after.ID.Kind != gitops.HelmRelease {
		return nil
	}
	var changes []string
	compare := func(what, from, to string) {
		if from != to {
			changes = append(changes, fmt.Sprintf("its %s changes from %s to %s", what, from, to))
		}
	}
	old, next := p.before.Release, p.after.Release
	compare("release name", old.Name, next.Name)
	compare("target namespace", old.TargetNamespace, next.TargetNamespace)
	compare("storage namespace", old.StorageNamespace, next.StorageNamespace)
	if !p.failed() { // Flux compares the names in Chart.yaml, which a chart's path or URL only suggests.
		old.Chart, next.Chart = p.before.Chart, p.after.Chart
	}
	if next.ReinstallOnChartRename {
		compare("chart", old.Chart, next.Chart)
	}
	return changes
}

// reinstall blocks a change for which Flux uninstalls a release and installs it again.
func reinstall(p *pair) []check.Finding {
	changes := identityChanges(p)
	if len(changes) == 0 {
		return nil
	}
	f := p.after.finding(check.Reinstall, check.Block)
	f.Message = fmt.Sprintf("Flux would uninstall %s and install it again: %s", p.after.ID, strings.Join(changes, ", and "))
	f.Fix = "keep the old names, which releaseName, targetNamespace and storageNamespace can set"
	if p.before.Chart != p.after.Chart || p.before.Release.Chart != p.after.Release.Chart {
		f.Fix = "keep the old names; for a renamed chart, set upgrade.chartNameChangeStrategy to InPlaceUpdate"
	}
	return []check.Finding{f}
}

// staleCRDs warns of the CRDs in a chart's crds/ folder that change, and that the HelmRelease's policy may leave as
// they are. deployed holds what all units deploy, so that a CRD which another unit keeps up to date is left out.
func staleCRDs(p *pair, deployed map[kube.ID][]*kube.Object) []check.Finding {
	if p.before == nil || p.after == nil || p.after.Release.UpgradeCRDs == gitops.CreateReplaceCRDs {
		return nil
	}
	policy, earlier := p.after.Release.UpgradeCRDs, kube.Index(slices.Concat(p.before.CRDs, p.before.Objects))
	var findings []check.Finding
	for _, o := range p.after.CRDs {
		id := kube.IDOf(o)
		isTwin := func(other *kube.Object) bool { return other != o && sameSpec(other, o) }
		if !kube.IsCRD(o) || sameSpec(earlier[id], o) || slices.ContainsFunc(deployed[id], isTwin) ||
			earlier[id] == nil && policy != gitops.SkipCRDs {
			continue
		}
		effect := "may leave the old one in place"
		if policy == gitops.SkipCRDs {
			effect = "does not apply it"
		}
		findings = append(findings, check.Finding{
			ID: check.NewID(check.StaleCRD, id.Name), Check: check.StaleCRD, Severity: check.Warn,
			Message: fmt.Sprintf("%s: the chart's crds/ folder has a new version, and under the policy %s Flux %s",
				id.Name, policy, effect),
			Fix: "set spec.upgrade.crds to CreateReplace, or deploy the CRDs with a unit of their own",
		}.About(id))
	}
	return findings
}

// largeCRDs warns of the CRDs that an Application writes and that do not fit in the annotation of a client-side apply.
func largeCRDs(s *side, changes []*plan.Change) []check.Finding {
	if s == nil || s.ID.Kind != gitops.Application {
		return nil
	}
	var findings []check.Finding
	for _, c := range changes {
		if c.Object.Type() != kube.CRD || c.Action != plan.Create && c.Action != plan.Update {
			continue
		}
		o := c.Shipped()
		serverSide := s.ServerSideApply && !hasSyncOption(nil, o, "ServerSideApply=false")
		if serverSide || hasSyncOption(s.SyncOptions, o, "Replace=true") || hasSyncOption(nil, o, "ServerSideApply=true") {
			continue
		}
		if encoded, _ := json.Marshal(o.Object); len(encoded) > apivalidation.TotalAnnotationSizeLimitB {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.LargeCRD, o.GetName()), Check: check.LargeCRD, Severity: check.Warn,
				Message: fmt.Sprintf("%s has %d bytes, and Argo CD's client-side apply fails on more than %d",
					o.GetName(), len(encoded), apivalidation.TotalAnnotationSizeLimitB),
				Fix: "add ServerSideApply=true to the Application's syncOptions",
			}.About(c.Object))
		}
	}
	return findings
}

// immutableFields reports the changes that the API server refuses in an update. Unlike opgrade, the tools fail on them
// unless they are told to recreate the object.
func immutableFields(p *pair, changes []*plan.Change) []check.Finding {
	var findings []check.Finding
	for _, c := range changes {
		if c.Action != plan.Recreate || len(identityChanges(p)) > 0 {
			continue
		}
		f := check.Finding{
			ID: check.NewID(check.Rejected, c.Object.String()), Check: check.Rejected, Severity: check.Block,
			Message: c.Reason + ", so the update would fail",
			Fix:     "keep the old value, or have the object deleted and created again",
		}
		if p.after.recreates(c.Shipped()) {
			f.ID, f.Check, f.Severity = check.NewID(check.Recreate, c.Object.String()), check.Recreate, check.Warn
			f.Message, f.Fix = c.Reason+", so the object is deleted and created again", "make sure that it can be down"
			if c.Object.Type() == kube.StatefulSet {
				f.Severity = check.Block
			}
		}
		findings = append(findings, f.About(c.Object))
	}
	return findings
}

// recreates reports whether the unit deletes and creates an object whose immutable fields change.
func (s *side) recreates(o *kube.Object) bool {
	const force = "kustomize.toolkit.fluxcd.io/force"
	switch s.ID.Kind {
	case gitops.Kustomization:
		return kube.Field[bool](s.Object.Object, "spec", "force") ||
			strings.EqualFold(o.GetAnnotations()[force], "enabled") || strings.EqualFold(o.GetLabels()[force], "enabled")
	case gitops.Application:
		return hasSyncOption(s.SyncOptions, o, "Force=true")
	default:
		return false
	}
}
