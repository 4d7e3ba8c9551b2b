package review

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// relevantWarnings returns the warnings about a changed unit's inputs that bear on the change. A cluster's settings
// often reach every unit, and a change of one setting says nothing new about an object that renders as before.
func relevantWarnings(p *pair, changes []*plan.Change, changedKinds map[schema.GroupKind]bool) []string {
	if p.before == nil || p.after == nil || p.after.MayChangeUnseen(p.before.Unit) {
		return p.latest().Warnings
	}
	return p.after.WarningsAbout(func(id kube.ID) bool {
		return changedKinds[id.GroupKind()] || slices.ContainsFunc(changes, func(c *plan.Change) bool {
			return c.Object.Type() == id.Type() && c.Object.Name == id.Name
		})
	})
}

// withoutEditedSecrets drops the warnings that a Secret loses its values if the Secret is written in the repository.
// Its author edited it on purpose, and Git keeps the old values. SOPS also changes ciphertexts whose values stay.
func withoutEditedSecrets(findings []check.Finding, s *side) []check.Finding {
	if s == nil {
		return findings
	}
	edited := map[string]bool{}
	for o := range s.Positions {
		if id := kube.IDOf(o); id.Type() == kube.Secret {
			edited[check.NewID(check.InUse, id.String())] = true
		}
	}
	return slices.DeleteFunc(findings, func(f check.Finding) bool { return edited[f.ID] })
}

// isWorthListing reports whether a reader wants to see a unit that has no findings. declaresChange is true if a unit
// that it declares changes, and is therefore listed in its place.
func (p *pair) isWorthListing(u Unit, declaresChange bool) bool {
	switch {
	case u.Status != Changed:
		return u.Status != Unchanged
	case len(u.Changes) > 0:
		return true
	case p.after.Chart != "": // The author of a change to a chart's values wants to know that it has no effect.
		return !declaresChange
	}
	return len(u.Notes) > 0 || !declaresChange && !reflect.DeepEqual(p.before.Object, p.after.Object)
}

// position returns the line that adds, changes or removes a unit, or else its declaration.
func (p *pairing) position(unit *pair) Position {
	switch {
	case !unit.changed():
		return Position(unit.after.At)
	case unit.before != nil && unit.after != nil:
		return Position(unit.after.ChangedAt(unit.before.Unit))
	}
	for parent := unit.latest().Parent; parent != nil; parent = parent.Parent {
		if above := p.of[parent]; above != nil && above.before != nil && above.after != nil {
			return Position(unit.latest().AddedOrRemovedAt(above.before.Unit, above.after.Unit))
		}
	}
	return Position(unit.latest().At)
}
