package merge

import (
	"encoding/json"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
)

// Diff is one field that changes. From is nil if the field is added, and To is nil if it is removed.
type Diff struct {
	Path     string
	From, To any

	// managed is the field's path as managedFields spell it.
	managed fieldpath.Path
}

// diff returns the fields that differ between two values at the place p.
func diff(p place, from, to slot) []Diff {
	n := node{place: p, live: from, next: to}
	oneSided := from.value == nil || to.value == nil
	if n.isMap() && (!oneSided || p.is(reflect.Map) && len(fieldNames(from, to)) > 0) {
		var diffs []Diff
		for _, name := range fieldNames(from, to) {
			child := n.child(name)
			diffs = append(diffs, diff(child.place, child.live, child.next)...)
		}
		return diffs
	}
	if l, ok := n.elements(); ok && !oneSided && l.live.agrees(l.next) {
		var diffs []Diff
		for _, key := range l.order() {
			child := n.elementChild(l, key)
			diffs = append(diffs, diff(child.place, child.live, child.next)...)
		}
		return diffs
	}
	// The merge keeps the live spelling of every value that stays, so any difference here is a real change. The
	// exceptions are adding a blank value and removing an empty one.
	if reflect.DeepEqual(from.value, to.value) || from.value == nil && p.blank(to) ||
		to.value == nil && isEmpty(from) && p.blank(from) {
		return nil
	}
	return []Diff{{Path: p.path, From: from.value, To: to.value, managed: p.managed}}
}

func isEmpty(x slot) bool {
	return x.fields() != nil && len(x.fields()) == 0 || x.items() != nil && len(x.items()) == 0
}

// Covers reports whether the result already has every one of diffs. If so, writing them does nothing unplanned.
func (r Result) Covers(diffs []Diff) bool {
	for _, d := range diffs {
		if !slices.ContainsFunc(r.Diffs, func(planned Diff) bool {
			return planned.Path == d.Path && reflect.DeepEqual(planned.From, d.From) &&
				reflect.DeepEqual(planned.To, d.To)
		}) {
			return false
		}
	}
	return true
}

// Changes reports whether the result changes anything at or below path.
func (r Result) Changes(path string) bool {
	return slices.ContainsFunc(r.Diffs, func(d Diff) bool { return within(d.Path, path) || within(path, d.Path) })
}

// Patch returns the JSON merge patch from Current to Merged. Unless version is empty, the patch succeeds only while the
// object has that resource version.
func (r Result) Patch(version string) json.RawMessage {
	merged := kube.WithOwnMetadata(r.Merged)
	merged.SetResourceVersion(version)
	return kube.MergePatch(r.Current.Object, merged.Object)
}
