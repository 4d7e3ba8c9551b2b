package merge

import (
	"reflect"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// keyedList is a list from one of the objects being merged, divided into elements.
type keyedList struct {
	order []string
	byKey map[string]element
}

func divide(elements []element) keyedList {
	d := keyedList{byKey: make(map[string]element, len(elements))}
	for _, e := range elements {
		d.order = append(d.order, e.key)
		d.byKey[e.key] = e
	}
	return d
}

func (d keyedList) has(key string) bool {
	_, ok := d.byKey[key]
	return ok
}

// agrees reports whether the elements that both lists have are in the same order.
func (d keyedList) agrees(other keyedList) bool {
	common := func(a, b keyedList) []string {
		return slices.DeleteFunc(slices.Clone(a.order), func(key string) bool { return !b.has(key) })
	}
	return slices.Equal(common(d, other), common(other, d))
}

// lists holds one list as the base, the live object, the new release and each pending or failed revision have it. Each
// is divided into elements.
type lists struct {
	base, live, next keyedList
	attempts         []keyedList
}

// elements divides the node's list into elements, in each of the objects being merged. It returns false if the value is
// merged as a whole.
func (n node) elements() (lists, bool) {
	of := forms{shipped: [][]any{n.base.items(), n.next.items()}, others: [][]any{n.live.items()}}
	for _, attempt := range n.attempts {
		of.others = append(of.others, attempt.items())
	}
	var all []keyedList
	for _, form := range n.forms() {
		elements, ok := n.split(form.items(), of)
		if !ok || form.value != nil && form.items() == nil {
			return lists{}, false
		}
		all = append(all, divide(elements))
	}
	return lists{base: all[0], live: all[1], next: all[2], attempts: all[3:]}, true
}

// elementChild returns the node of the list element that has the given key.
func (n node) elementChild(l lists, key string) node {
	all := append([]keyedList{l.base, l.live, l.next}, l.attempts...)
	holder := all[slices.IndexFunc(all, func(d keyedList) bool { return d.has(key) })]
	return n.descend(n.elementPlace(holder.byKey[key]), func(form int) slot {
		return slot{value: all[form].byKey[key].value}
	})
}

// mergeList merges a list element by element.
func (m *merger) mergeList(n node, l lists) outcome {
	var merged, desired []any
	edits, kept := len(m.edits), len(m.kept)
	revoked := m.revoked(n, l)
	for _, key := range l.order() {
		var out outcome
		if child := n.elementChild(l, key); revoked.undoneBy(child) {
			out = m.decide(child, Edit{Outcome: revoked.outcome(child)})
		} else {
			out = m.merge(child)
		}
		if out.merged != nil {
			merged = append(merged, out.merged)
		}
		if out.desired != nil {
			desired = append(desired, out.desired)
		}
	}
	if strings.HasSuffix(n.name, ".ports") && repeatsName(merged) {
		// An edit and the release gave the same named port different numbers, so the list is decided as a whole.
		m.edits, m.kept = m.edits[:edits], m.kept[:kept]
		return m.mergeAtomic(n)
	}
	var out outcome
	empty := func(x slot) bool { return reflect.DeepEqual(x.value, []any{}) }
	if len(merged) > 0 || empty(n.next) && n.base.value == nil ||
		empty(n.live) && (n.next.value != nil || !n.shipped()) {
		out.merged = n.join(merged)
	}
	if len(desired) > 0 || empty(n.next) {
		out.desired = n.join(desired)
	}
	return out
}

func repeatsName(items []any) bool {
	seen := map[string]bool{}
	return slices.ContainsFunc(items, func(item any) bool {
		name := kube.Field[string](slot{value: item}.fields(), "name")
		repeated := seen[name] && name != ""
		seen[name] = true
		return repeated
	})
}

// order returns the keys in the order of the merged list. That is the release's order, unless an edit alone has
// reordered the list. An element that only one side has is placed before the element that follows it on that side, so
// a flag that someone appended stays last.
func (l lists) order() []string {
	base, live, next := l.base, l.live, l.next
	first, second := next, live
	if !live.agrees(base) && next.agrees(base) && !slices.ContainsFunc(l.attempts, live.agrees) {
		first, second = live, next
	}
	before := map[string][]string{}
	var waiting []string
	for _, key := range second.order {
		if first.has(key) {
			before[key], waiting = waiting, nil
		} else {
			waiting = append(waiting, key)
		}
	}
	var order []string
	for _, key := range first.order {
		order = append(append(order, before[key]...), key)
	}
	gone := slices.DeleteFunc(slices.Clone(base.order), func(key string) bool { return live.has(key) || next.has(key) })
	return slices.Concat(order, waiting, gone)
}
