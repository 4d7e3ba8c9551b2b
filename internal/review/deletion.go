package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/source/gitops"
)

// outcome is what becomes of an object that leaves a unit.
type outcome int

const (
	kept outcome = iota
	deleted
	// raced means that the object is deleted unless the unit that it moves to applies it first.
	raced
)

// departure is an object that leaves a unit, or that is deleted because the unit's Helm release is uninstalled.
type departure struct {
	// object is the object as the merge base has it, which is the form whose marks the tools read.
	object *kube.Object
	// to is the other unit that now deploys the object, or nil.
	to      *side
	outcome outcome
	// reason says why the object is kept.
	reason string
}

// departures returns what leaves a changed unit.
func (c *comparison) departures(p *pair) []departure {
	if p.before == nil || p.changesDestination() {
		return nil
	}
	var tracked map[kube.ID]*kube.Object
	if p.after != nil {
		tracked = kube.Index(p.after.Objects)
	}
	wasTracked, stays := kube.Index(p.before.Objects), kube.Index(p.after.deployed())
	reinstalls := len(identityChanges(p)) > 0
	var all []departure
	for _, o := range p.before.deployed() {
		id := kube.IDOf(o)
		d := departure{object: o, reason: "Flux deletes no CRD that a chart has in crds/ or as a hook"}
		if wasTracked[id] != nil {
			d.reason = c.pairs.reasonToKeep(p, o)
		}
		// Of the objects that an uninstall deletes and the install creates again, only those that hold data matter.
		lost := tracked[id] == nil || reinstalls && (id.Type().HoldsData() || isInstance(id))
		if stays[id] != nil && (d.reason != "" || !lost) {
			continue
		}
		if stays[id] == nil {
			d.to = c.destination(p.before).deployer[id]
		}
		if d.reason == "" {
			d.outcome = outcomeOfPruning(p, d.to)
		}
		all = append(all, d)
	}
	return all
}

// reasonToKeep says why the tool leaves an object in the cluster when a unit no longer has it, or returns "" if the
// tool deletes it.
func (p *pairing) reasonToKeep(unit *pair, o *kube.Object) string {
	if parent := unit.before.Parent; unit.after == nil && parent != nil && unit.before.Object != nil {
		if reason := p.reasonToKeep(p.of[parent], unit.before.Object); reason != "" {
			return fmt.Sprintf("%s itself is not deleted", unit.before.ID)
		}
	}
	return reasonToKeepByPolicy(unit, o)
}

// reasonToKeepByPolicy is like reasonToKeep, but asks only the unit's own policy and the object's marks. It assumes
// that the parent of a removed unit does delete that unit.
func reasonToKeepByPolicy(p *pair, o *kube.Object) string {
	kind, removed := p.before.ID.Kind, p.after == nil
	switch {
	case markedToKeep(kind, o, removed):
		return "it is marked to keep"
	case kind == gitops.Folder: // Nothing says how a plain folder is applied, so it is assumed to be pruned.
		return ""
	case kind == gitops.Application && kube.IsCRD(o):
		return "Argo CD does not prune CRDs"
	case removed && !p.before.Cascade:
		return fmt.Sprintf("deleting the %s leaves its objects", kind)
	// A unit may see the new revision before its parent has updated it, so pruning must be off on both sides.
	case removed || p.before.Prune || p.after.Prune:
		return ""
	case kind == gitops.Application:
		return "Argo CD deletes it only if someone syncs with pruning"
	}
	return fmt.Sprintf("the %s does not prune", kind)
}

// markedToKeep reports whether an object has the mark that a kind of unit respects. Each tool ignores the marks of the
// others, and Argo CD has one mark for pruning and another for the deletion of the Application.
func markedToKeep(kind gitops.Kind, o *kube.Object, unitRemoved bool) bool {
	switch kind {
	case gitops.HelmRelease:
		return owner.MarkedToKeepBy(owner.Helm, o)
	case gitops.Kustomization:
		return owner.MarkedToKeepBy(owner.Flux, o)
	case gitops.Application:
		if unitRemoved {
			return hasSyncOption(nil, o, "Delete=false", "Delete=confirm") || owner.MarkedToKeepBy(owner.Helm, o)
		}
		return hasSyncOption(nil, o, "Prune=false", "Prune=confirm")
	case gitops.Folder:
		return owner.MarkedToKeep(o)
	default:
		return false
	}
}

const syncOptionsAnnotation = "argocd.argoproj.io/sync-options"

// hasSyncOption reports whether an Application's options or an object's own include any of the wanted ones.
func hasSyncOption(ofApplication []string, o *kube.Object, wanted ...string) bool {
	own := strings.Fields(strings.ReplaceAll(o.GetAnnotations()[syncOptionsAnnotation], ",", " "))
	return slices.ContainsFunc(slices.Concat(ofApplication, own), func(s string) bool { return slices.Contains(wanted, s) })
}

// outcomeOfPruning says what becomes of an object that a unit prunes, and that the unit to deploys if that is not nil.
// Helm deletes whatever its last revision had. The other tools spare an object that another unit has taken over.
func outcomeOfPruning(from *pair, to *side) outcome {
	switch {
	case to == nil || from.before.ID.Kind == gitops.HelmRelease:
		return deleted
	case from.before.ID.Kind == gitops.Folder:
		return kept
	case from.after == nil:
		return raced
	case from.after.dependsOn(to):
		return kept
	case to.dependsOn(from.after):
		return deleted
	}
	return raced
}

// dependsOn reports whether a Kustomization waits for another to apply the new revision.
func (s *side) dependsOn(other *side) bool {
	if s.ID.Kind != gitops.Kustomization || other.ID.Kind != gitops.Kustomization {
		return false
	}
	return slices.ContainsFunc(kube.Maps(s.Object.Object, "spec", "dependsOn"), func(ref map[string]any) bool {
		namespace := cmp.Or(kube.Field[string](ref, "namespace"), s.ID.Namespace)
		return kube.Field[string](ref, "name") == other.ID.Name && namespace == other.ID.Namespace
	})
}
