package merge

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
)

// Method is the kind of request that writes an object. Server-side apply cannot express every valid change.
type Method int

const (
	// Apply is a server-side apply.
	Apply Method = iota
	// PatchThenApply is for a change that empties a map or list of a custom resource. An apply that removes the
	// last entry leaves null in its place, which the schema refuses, so a merge patch makes the change first.
	PatchThenApply
	// NoApply is for an object with two list entries of one key, such as one container port under two names.
	// A create or a merge patch accepts that, and an apply refuses it or drops one of the entries.
	NoApply
)

// Method returns how the result must be written. For a custom resource, definitions are its live and new CRDs.
func (r Result) Method(definitions []*kube.Object) Method {
	root := node{place: place{shape: shapeOf(r.Merged, definitions)}, next: slot{value: r.Merged.Object}}
	if r.Current != nil {
		root.live = slot{value: r.Current.Object}
	}
	return root.method()
}

// method returns the kind of request that the change from the live value to the next one needs.
func (n node) method() Method {
	var children []node
	switch l, keyed := n.elements(); {
	case n.next.value == nil || n.name == crdVersions:
	case isEmpty(n.next):
		if n.goType == nil && len(n.live.fields())+len(l.live.order) > 0 {
			return PatchThenApply
		}
	case n.isMap():
		for _, name := range fieldNames(n.next) {
			children = append(children, n.child(name))
		}
	case keyed && n.keyedByServer():
		if l.next.repeatsKey() {
			return NoApply
		}
		for _, key := range l.next.order {
			children = append(children, n.elementChild(l, key))
		}
	}
	method := Apply
	for _, child := range children {
		method = max(method, child.method())
	}
	return method
}

// keyedByServer reports whether the API server also merges the list by key. It is false for the lists that opgrade
// merges by entry but the server treats as one value.
func (s shape) keyedByServer() bool {
	return !slices.Contains([]string{arguments, csvDeployments, "PodSpec.tolerations"}, s.name) &&
		s.typeOfElements() != "PolicyRule"
}

// repeatsKey reports whether two entries of the list have the same key in managedFields.
func (d keyedList) repeatsKey() bool {
	seen := map[string]bool{}
	for _, e := range d.byKey {
		key := e.managed.String()
		if seen[key] {
			return true
		}
		seen[key] = true
	}
	return false
}

// WholePatch is like Patch, but for a write that no apply follows. So it also covers the fields that the normal form
// leaves out: the installation's label, the last-applied annotation and the deprecated field serviceAccount.
func (r Result) WholePatch(version string) json.RawMessage {
	from, to := r.Current.DeepCopy(), r.labelled(r.Merged.DeepCopy())
	to.SetResourceVersion(version)
	if r.Adopting {
		_ = unstructured.SetNestedField(from.Object, "", "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	// Removing the whole map would also remove the annotation with which opgrade marks a workload that it has stopped.
	if from.GetAnnotations() != nil && to.GetAnnotations() == nil {
		to.SetAnnotations(map[string]string{})
	}
	for _, template := range kube.PodTemplates(from) {
		if pod := kube.Map(template, "spec"); pod["serviceAccountName"] != nil {
			// The API server would restore a removed name from the deprecated field.
			pod["serviceAccount"] = pod["serviceAccountName"]
		}
	}
	return kube.MergePatch(from.Object, to.Object)
}
