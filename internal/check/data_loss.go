package check

import (
	"fmt"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube/crd"
)

// These variants of data-loss only warn, because the erased value is just the old default or null.
const (
	onlyDefault = "default"
	onlyNull    = "null"
)

// dataLoss returns a violation for each erased value. It blocks unless the value is in the status, is null or is a
// default that nobody set.
func (t *instanceCheck) dataLoss(to target, erased []crd.Path) []violation {
	var violations []violation
	for _, path := range erased {
		v := erasure(DataLoss, path)
		if t.movesTo(t.from, to.Version) {
			v.note = to.Name
		}
		value, planned := path.Lookup(t.future)
		if !planned {
			value, _ = path.Lookup(t.live.Object.Object)
		}
		switch {
		case path.InStatus():
			v.severity = Warn
		case value == nil:
			v.severity, v.variant = Warn, onlyNull
		case t.unsetDefault(path, value):
			v.severity, v.variant = Warn, onlyDefault
		}
		violations = append(violations, v)
	}
	return violations
}

// erasure returns the violation for an erased value. If the value is under a map key that the user chose, the field
// names that key, because the other keys of the map may be kept.
func erasure(check Name, path crd.Path) violation {
	v := violationAt(check, Block, path)
	if last := len(path) - 1; path[last].Kind != crd.Property {
		parent := slices.Clip(path[:last])
		v.field = append(parent, crd.Step{Key: path[last].Key}).Field()
		v.family = append(parent, crd.Step{Kind: crd.Entry}).Field()
	}
	return v
}

// unsetDefault reports whether the value is the old schema's default, and nobody is known to have asked for it.
func (t *instanceCheck) unsetDefault(path crd.Path, value any) bool {
	return t.from.IsDefault(path, value) && !t.live.declares(path)
}

func (c *crdUpgrade) dataLossFinding(g *group) Finding {
	f := g.finding(c.before)
	instances := c.instances(f.Count)
	switch {
	case g.variant == onlyDefault:
		f.Message = fmt.Sprintf("%s would be erased from %s, where it only holds the old default", g.field, instances)
		f.Fix = "nothing, unless something relies on that default"
	case g.variant == onlyNull:
		f.Message = fmt.Sprintf("%s would be erased from %s, where it is null", g.field, instances)
		f.Fix = "nothing, unless something tells null from absent"
	case g.severity == Warn:
		f.Message = fmt.Sprintf("%s would be erased from %s", g.field, instances)
		f.Fix = "nothing, if the operator rebuilds its status"
	default:
		why := "the new schema does not have it"
		if !g.notes[""] { // The instances' present version may still have the field, so name the version that lacks it.
			versions := firstFew(slices.Sorted(maps.Keys(g.notes)))
			why = fmt.Sprintf("the upgrade moves to %s, which does not have it", versions)
		}
		f.Message = fmt.Sprintf("%s would be erased from %s: %s", g.field, instances, why)
		f.Fix = "move the values elsewhere or remove them before the upgrade, by hand or with migration rules"
	}
	return f
}
