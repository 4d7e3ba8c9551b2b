package merge

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/release"
)

// Replacement returns the object to create in place of the live one: the merged one, with its edits
// and what controllers filled in, less what belonged to the old object alone.
func (r Result) Replacement() *release.Object {
	o := r.Merged.DeepCopy()
	unlessSent := func(path ...string) {
		if _, sent, _ := unstructured.NestedFieldNoCopy(r.Desired.Object, path...); !sent {
			unstructured.RemoveNestedField(o.Object, path...)
		}
	}
	unlessSent("metadata", "finalizers")
	for _, marks := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "template", "metadata", "labels"}} {
		for key := range release.Map(o.Object, marks...) {
			if isBookkeeping(key) {
				unlessSent(append(marks, key)...)
			}
		}
	}
	switch release.TypeOf(o) {
	case release.Job:
		unlessSent("spec", "selector")
	case release.Service:
		unlessSent("spec", "clusterIP")
		unlessSent("spec", "clusterIPs")
	}
	return Labelled(o, release.InstallationOf(r.Desired))
}
