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
		dropUnusedByType(o, r.Current)
	}
	return Labelled(o, release.InstallationOf(r.Desired))
}

// dropUnusedByType removes the fields that the old Service could have and its replacement cannot. The server does
// that itself in an update, but refuses them in a create.
func dropUnusedByType(service, old *release.Object) {
	lost := func(has func(*release.Object) bool) bool { return has(old) && !has(service) }
	spec := release.Map(service.Object, "spec")
	if lost(release.IsLoadBalancer) {
		delete(spec, "allocateLoadBalancerNodePorts")
	}
	if lost(release.UsesHealthCheckPort) {
		delete(spec, "healthCheckNodePort")
	}
	if lost(release.UsesNodePorts) {
		for _, port := range release.Maps(spec, "ports") {
			delete(port, "nodePort")
		}
		if spec["externalIPs"] == nil {
			delete(spec, "externalTrafficPolicy")
		}
	}
}
