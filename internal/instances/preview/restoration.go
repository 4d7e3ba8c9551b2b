package preview

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// Saved is an instance before and after a revision migrates or restores it. It is recorded before the write, so the
// write may never have happened.
type Saved struct {
	Before *kube.Object `json:"before"`
	After  *kube.Object `json:"after"`
}

// Restoration undoes what later revisions did to the instances of one CRD.
type Restoration struct {
	// rewrites has each instance's rewrites, oldest first.
	rewrites map[kube.ID][]Saved
	// definitions are the CRDs that the instances may have been stored under. A value that one of them sets by default
	// does not count as a change.
	definitions []*crd.Definition
}

// NewRestoration returns the restoration of the saved instances, which must be ordered oldest first. The definitions
// are all CRDs that the instances may have been stored under since.
func NewRestoration(saved []Saved, definitions []*crd.Definition) *Restoration {
	r := &Restoration{rewrites: map[kube.ID][]Saved{}, definitions: definitions}
	for _, s := range saved {
		id := kube.IDOf(s.Before)
		history := r.rewrites[id]
		switch last := len(history) - 1; {
		case last < 0 || versionOf(history[last].Before) != versionOf(s.Before):
			r.rewrites[id] = append(history, s)
		case versionOf(history[last].After) != versionOf(s.After) || !reflect.DeepEqual(Values(history[last].After), Values(s.After)):
			history[last] = s // The earlier write never happened.
		} // If both have the same result, the earlier record stays, because a new CRD may have pruned the later one.
	}
	return r
}

// Restore returns o as it was before it was rewritten, or nil if there is nothing to restore. If changed is true,
// someone has edited o since the rewrite, and restoring o would undo that edit. The API server returned o while the CRD
// given as `under` was installed.
func (r *Restoration) Restore(o *kube.Object, under *crd.Definition) (restored *kube.Object, changed bool) {
	history := r.rewrites[kube.IDOf(o)]
	if len(history) == 0 || versionOf(o) == versionOf(history[0].Before) {
		return nil, false
	}
	state := o
	for _, s := range slices.Backward(history) {
		now, before, after := versionOf(state), versionOf(s.Before), versionOf(s.After)
		if now == before || now != after && !kube.Lower(after, before) && (now == "" || kube.Lower(now, after)) {
			continue // This rewrite was recorded, but never written to the instance.
		}
		changed = changed || s.changesValues() && !r.same(state, s.After, under)
		state = s.undone(state)
	}
	if state == o {
		return nil, false
	}
	return state, changed
}

// same reports whether a live instance still has the values that were written, apart from defaults and pruning.
func (r *Restoration) same(live, written *kube.Object, under *crd.Definition) bool {
	name := live.GroupVersionKind().Version
	normal := func(o *kube.Object) map[string]any {
		values := Values(o)
		for _, definition := range r.definitions {
			for _, version := range definition.Versions {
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

// changesValues reports whether the rewrite changed more than metadata and status. If it did not, undoing it cannot
// undo anybody's later change.
func (s Saved) changesValues() bool { return !reflect.DeepEqual(Values(s.Before), Values(s.After)) }

// undone returns o with the rewrite undone. It keeps o's status, and the labels and annotations that the rewrite did
// not touch. The result has the saved managedFields, which say who owned the restored values.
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
	// This fails only if a parent is not a map, which the server does not allow.
	_ = unstructured.SetNestedField(o.Object, value, path...)
}
