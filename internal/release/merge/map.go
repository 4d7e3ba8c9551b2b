package merge

// mergeMap merges a map or struct field by field, unless its fields make sense only together.
func (m *merger) mergeMap(n node) outcome {
	whole := n.listed || n.whole()
	switch {
	case n.splitUnion(), whole && (n.live.value == nil || n.next.value == nil && !n.shipped()):
		return m.mergeAtomic(n)
	case whole && n.next.value == nil:
		return m.mergeDropped(n)
	}
	merged, desired := map[string]any{}, map[string]any{}
	for _, name := range fieldNames(n.live, n.next, n.base) {
		out := m.merge(n.child(name))
		put(merged, name, out.merged)
		put(desired, name, out.desired)
	}
	n.dropStaleDefaults(merged)
	if !n.survives(merged) {
		return outcome{}
	}
	if len(desired) == 0 && n.next.value == nil {
		return outcome{merged: merged}
	}
	return outcome{merged, desired}
}

// mergeDropped removes a value that the release drops. If someone has edited part of the value, that is a conflict.
func (m *merger) mergeDropped(n node) outcome {
	probe := &merger{Input: m.Input, owners: m.owners, installer: m.installer}
	probe.Decide = nil
	unchanged := n
	unchanged.next = n.base
	for _, name := range fieldNames(n.live, n.base) {
		probe.merge(unchanged.child(name))
	}
	switch {
	case len(probe.edits) == 0:
		return outcome{}
	case n.base.value == nil:
		return m.decide(n, Edit{Outcome: Kept})
	}
	return m.decide(n, Edit{Outcome: Conflict, Parts: Paths(probe.edits)})
}

// survives reports whether a map stays in the object once its fields are merged.
func (n node) survives(merged map[string]any) bool {
	if n.next.value == nil && n.shipped() {
		return !n.blankFields(slot{value: merged})
	}
	return len(merged) > 0 || n.live.value != nil || n.next.value != nil && n.base.value == nil
}

// dropStaleDefaults removes the defaults that no longer fit their sibling fields, such as rollingUpdate after the
// strategy has become Recreate. The API server refuses some of those, and never removes the others.
func (n node) dropStaleDefaults(merged map[string]any) {
	for name, value := range merged {
		c := n.child(name)
		if c.next.value == nil && c.live.value != nil && c.isDefault(c.live) && !c.isDefault(slot{value, merged}) {
			delete(merged, name)
		}
	}
}

// splitUnion reports whether an edit and the release chose different members of a union. Merging field by field would
// then set both members, which is invalid.
func (n node) splitUnion() bool {
	var edited, released, differ bool
	for _, name := range fieldNames(n.base, n.live, n.next) {
		if !n.inUnion(name) {
			continue
		}
		c := n.child(name)
		edited = edited || !c.untouched()
		released = released || c.released()
		differ = differ || c.blank(c.live) != c.blank(c.next)
	}
	return edited && released && differ
}
