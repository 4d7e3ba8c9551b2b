package check

import (
	"fmt"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube/crd"
)

// The variants of data-loss that only warn.
const (
	onlyDefault = "default"
	onlyNull    = "null"
)

func (t *instanceCheck) dataLoss(to target, erased []crd.Path) []violation {
	var hits []violation
	for _, path := range erased {
		h := erasure(DataLoss, path)
		if t.movesTo(t.from, to.Version) {
			h.note = to.Name
		}
		value, planned := path.Lookup(t.future)
		if !planned {
			value, _ = path.Lookup(t.live.Object.Object)
		}
		switch {
		case path.InStatus():
			h.severity = Warn
		case value == nil:
			h.severity, h.variant = Warn, onlyNull
		case t.unsetDefault(path, value):
			h.severity, h.variant = Warn, onlyDefault
		}
		hits = append(hits, h)
	}
	return hits
}

// erasure names the very key that is erased, even one of the user's choice: its siblings may be kept.
func erasure(check Name, path crd.Path) violation {
	h := hitAt(check, Block, path)
	if last := len(path) - 1; path[last].Kind != crd.Property {
		parent := slices.Clip(path[:last])
		h.field = append(parent, crd.Step{Key: path[last].Key}).Field()
		h.family = append(parent, crd.Step{Kind: crd.Entry}).Field()
	}
	return h
}

// unsetDefault reports whether the value is the old schema's default, and nobody is known to have asked for it.
func (t *instanceCheck) unsetDefault(path crd.Path, value any) bool {
	return t.from.IsDefault(path, value) && !t.live.declares(path)
}

func (c *change) dataLossFinding(g *group) Finding {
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
		if !g.notes[""] { // The version that they are in now may well keep it.
			why = fmt.Sprintf("the upgrade moves to %s, which does not have it", some(slices.Sorted(maps.Keys(g.notes))))
		}
		f.Message = fmt.Sprintf("%s would be erased from %s: %s", g.field, instances, why)
		f.Fix = "move the values elsewhere or remove them before the upgrade, by hand or with migration rules"
	}
	return f
}
