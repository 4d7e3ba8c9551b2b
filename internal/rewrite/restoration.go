package rewrite

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/release"
)

// Saved is an instance before and after a revision migrates or restores it. It is recorded first, so
// the write may never have happened.
type Saved struct {
	Before *release.Object `json:"before"`
	After  *release.Object `json:"after"`
}

// Restoration undoes what later revisions did to the instances of one CRD.
type Restoration struct {
	// trails has each instance's rewrites, oldest first.
	trails map[release.ID][]Saved
	// forms are the CRDs that the instances may have been under. Their defaults are nobody's change.
	forms []*crd.Definition
}

// NewRestoration takes the saved instances, oldest first.
func NewRestoration(saved []Saved, forms []*crd.Definition) *Restoration {
	r := &Restoration{trails: map[release.ID][]Saved{}, forms: forms}
	for _, s := range saved {
		id := release.IDOf(s.Before)
		trail := r.trails[id]
		switch last := len(trail) - 1; {
		case last < 0 || versionOf(trail[last].Before) != versionOf(s.Before):
			r.trails[id] = append(trail, s)
		case versionOf(trail[last].After) != versionOf(s.After) || !reflect.DeepEqual(Values(trail[last].After), Values(s.After)):
			trail[last] = s // The earlier write never happened.
		} // Of two that end alike the earlier stays, as a new CRD may have pruned the later.
	}
	return r
}

// Restore returns o as it was before, or nil if it is so already. changed reports that someone has changed it
// since it was rewritten, which the restored form would undo. under is the CRD that o was read under.
func (r *Restoration) Restore(o *release.Object, under *crd.Definition) (restored *release.Object, changed bool) {
	trail := r.trails[release.IDOf(o)]
	if len(trail) == 0 || versionOf(o) == versionOf(trail[0].Before) {
		return nil, false
	}
	state := o
	for _, s := range slices.Backward(trail) {
		now, before, after := versionOf(state), versionOf(s.Before), versionOf(s.After)
		if now == before || now != after && !release.Lower(after, before) && (now == "" || release.Lower(now, after)) {
			continue // This rewrite never reached it.
		}
		changed = changed || s.changesValues() && !r.same(state, s.After, under)
		state = s.undone(state)
	}
	if state == o {
		return nil, false
	}
	return state, changed
}

func (r *Restoration) same(live, written *release.Object, under *crd.Definition) bool {
	name := live.GroupVersionKind().Version
	normal := func(o *release.Object) map[string]any {
		values := Values(o)
		for _, form := range r.forms {
			for _, version := range form.Versions {
				values = version.Defaulted(values)
			}
		}
		if version := under.Version(name); version != nil {
			values = version.Pruned(values)
		}
		return values
	}
	return reflect.DeepEqual(normal(live), normal(written))
}

// changesValues is false for a migration that only stamps the version, which no later change can be in the way of.
func (s Saved) changesValues() bool { return !reflect.DeepEqual(Values(s.Before), Values(s.After)) }

// undone keeps the status of o, and the labels and annotations that the rewrite did not touch.
// Its managedFields are the saved ones, which say whom the restored values belong to.
func (s Saved) undone(o *release.Object) *release.Object {
	before, undone := s.Before.DeepCopy(), o.DeepCopy()
	if s.changesValues() {
		for key := range Values(o) {
			delete(undone.Object, key)
		}
		maps.Copy(undone.Object, Values(before))
	}
	undone.SetManagedFields(before.GetManagedFields())
	for _, section := range []string{"labels", "annotations"} {
		was, became := release.Map(before.Object, "metadata", section), release.Map(s.After.Object, "metadata", section)
		for _, key := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(became))) {
			if was[key] != became[key] {
				setOrRemove(undone, was[key], "metadata", section, key)
			}
		}
	}
	if StatusVersion(o) != "" {
		setOrRemove(undone, release.Map(before.Object, "status")["version"], "status", "version")
	}
	return undone
}

func setOrRemove(o *release.Object, value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(o.Object, path...)
		return
	}
	_ = unstructured.SetNestedField(o.Object, value, path...) // The server keeps nothing but maps on the way.
}
