package upgrade

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/overlay"
)

// withOverlay returns the target with the user's patches and skips applied to its release. Its notes name the objects,
// because the patches and skips may have been given many upgrades ago.
func (t target) withOverlay() (_ target, err error) {
	if t.overlaid, err = t.overlay.Apply(t.release); err != nil {
		return t, err
	}
	t.release = t.overlaid.Release
	remembered := t.state.Latest().Overlay
	var forgottenPatches, forgottenSkips []overlay.Target
	for _, p := range remembered.Patches {
		if !slices.ContainsFunc(t.overlay.Patches, func(kept overlay.Patch) bool { return kept.Target == p.Target }) {
			forgottenPatches = append(forgottenPatches, p.Target)
		}
	}
	for _, skip := range remembered.Skip {
		if !slices.Contains(t.overlay.Skip, skip) {
			forgottenSkips = append(forgottenSkips, skip)
		}
	}
	return t.withNotes(slices.Concat(
		listNote("Patched", t.overlaid.Patched), listNote("Skipped", t.overlaid.Skipped),
		listNote("No longer patched", slices.Compact(forgottenPatches)), listNote("No longer skipped", forgottenSkips),
	)...), nil
}

// listNote returns one note that lists the items, or none if there are no items.
func listNote[T interface{ String() string }](label string, items []T) []string {
	if len(items) == 0 {
		return nil
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.String()
	}
	return []string{label + ": " + strings.Join(names, ", ") + "."}
}

// overlayFindings reports the patches and skips that match nothing, and the skips that delete data.
func (t target) overlayFindings(draft *plan.Draft) []check.Finding {
	var findings []check.Finding
	for _, target := range t.overlaid.UnmatchedPatches {
		findings = append(findings, check.Finding{
			ID: check.NewID(check.WrongSource, "patch", target.String()), Check: check.WrongSource, Severity: check.Block,
			Message: "the patch for " + target.String() + " matches no object of the release, so it has no effect",
			Fix:     `give the patches again with the object's kind and name, or forget them with --patch ""`,
		}.About())
	}
	for _, target := range t.overlaid.UnmatchedSkips {
		f := check.Finding{
			ID: check.NewID(check.WrongSource, "skip", target.String()), Check: check.WrongSource, Severity: check.Block,
			Message: "the release has no " + target.String() + " to skip",
			Fix:     `give the skips again with the object's kind and name, or forget them with --skip ""`,
		}
		// A skip that an earlier revision accepted is no typing mistake. Most likely the release dropped the object.
		if slices.Contains(t.state.Latest().Overlay.Skip, target) {
			f.Severity = check.Warn
		}
		findings = append(findings, f.About())
	}
	for _, id := range changedBy(draft, plan.Delete) {
		// The draft never deletes a CRD, a Namespace or a volume, and has its own finding for custom resources.
		holdsData := id.Type() == kube.Secret || id.Type() == kube.ConfigMap
		unplaced := kube.ID{Group: id.Group, Kind: id.Kind, Name: id.Name}
		if holdsData && (slices.Contains(t.overlaid.Skipped, id) || slices.Contains(t.overlaid.Skipped, unplaced)) {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.DataLoss, "skip", id.String()), Check: check.DataLoss, Severity: check.Block,
				Message: "skipping " + id.String() + " deletes it with its data, because it is already installed",
				Fix:     "to keep it on the cluster, first annotate it with " + kube.KeepAnnotation + "=true",
			}.About(id))
		}
	}
	return findings
}
