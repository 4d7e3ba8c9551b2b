package preview

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// Saved is an instance before and after a revision migrates or restores it. It is recorded first, so
// the write may never have happened.
type Saved struct {
	Before *kube.Object `json:"before"`
	After  *kube.Object `json:"after"`
}

// Restoration undoes what later revisions did to the instances of one CRD.
type Restoration struct {
	// trails has each instance's rewrites, oldest first.
	trails map[kube.ID][]Saved
	// forms are the CRDs that the instances may have been under. Their defaults are nobody's change.
	forms []*crd.Definition
}

// NewRestoration takes the saved instances, oldest first.
func NewRestoration(saved []Saved, forms []*crd.Definition) *Restoration {
	r := &Restoration{trails: map[kube.ID][]Saved{}, forms: forms}
	for _, s := range saved {
		id := kube.IDOf(s.Before)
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
func (r *Restoration) Restore(o *kube.Object, under *crd.Definition) (restored *kube.Object, changed bool) {
	trail := r.trails[kube.IDOf(o)]
	if len(trail) == 0 || versionOf(o) == versionOf(trail[0].Before) {
		return nil, false
	}
	state := o
	for _, s := range slices.Backward(trail) {
		now, before, after := versionOf(state), versionOf(s.Before), versionOf(s.After)
		if now == before || now != after && !kube.Lower(after, before) && (now == "" || kube.Lower(now, after)) {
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

func (r *Restoration) same(live, written *kube.Object, under *crd.Definition) bool {
	name := live.GroupVersionKind().Version
	normal := func(o *kube.Object) map[string]any {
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
func (s Saved) undone(o *kube.Object) *kube.Object {
	before, undone := s.Before.DeepCopy(), o.DeepCopy()
	if s.changesValues() {
		for key := range Values(o) {
			delete(undone.Object, key)
		}
		maps.Copy(undone.Object, Values(before))
	}
	undone.SetManagedFields(before.GetManagedFields())
	for _, section := range []string{"labels", "annotations"} {
		was, became := kube.Map(before.Object, "metadata", section), kube.Map(s.After.Object, "metadata", section)
		for _, key := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(became))) {
			if was[key] != became[key] {
				setOrRemove(undone, was[key], "metadata", section, key)
			}
		}
	}
	if StatusVersion(o) != "" {
		setOrRemove(undone, kube.Map(before.Object, "status")["version"], "status", "version")
	}
	return undone
}

func setOrRemove(o *kube.Object, value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(o.Object, path...)
		return
	}
	_ = unstructured.SetNestedField(o.Object, value, path...) // The server keeps nothing but maps on the way.
}
