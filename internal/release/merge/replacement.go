package merge

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
)

// Replacement returns the object to create when the live one must be recreated. It is the merged object, with its
// edits and the values that controllers filled in, but without what was specific to the old object, such as a cluster
// IP.
func (r Result) Replacement() *kube.Object {
	o := r.Merged.DeepCopy()
	unlessSent := func(path ...string) {
		if _, sent, _ := unstructured.NestedFieldNoCopy(r.Desired.Object, path...); !sent {
			unstructured.RemoveNestedField(o.Object, path...)
		}
	}
	unlessSent("metadata", "finalizers")
	for _, marks := range [][]string{
		{"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "template", "metadata", "labels"},
	} {
		for key := range kube.Map(o.Object, marks...) {
			if isBookkeeping(key) {
				unlessSent(append(marks, key)...)
			}
		}
	}
	switch kube.TypeOf(o) {
	case kube.Job:
		unlessSent("spec", "selector")
	case kube.Service:
		unlessSent("spec", "clusterIP")
		unlessSent("spec", "clusterIPs")
		dropUnusedByType(o, r.Current)
	}
	return r.labelled(o)
}

// dropUnusedByType removes the fields that the old Service's type allowed and the new type does not. The API server
// removes them itself in an update, but refuses them in a create.
func dropUnusedByType(service, old *kube.Object) {
	lost := func(has func(*kube.Object) bool) bool { return has(old) && !has(service) }
	spec := kube.Map(service.Object, "spec")
	if lost(kube.IsLoadBalancer) {
		delete(spec, "allocateLoadBalancerNodePorts")
	}
	if lost(kube.UsesHealthCheckPort) {
		delete(spec, "healthCheckNodePort")
	}
	if lost(kube.UsesNodePorts) {
		for _, port := range kube.Maps(spec, "ports") {
			delete(port, "nodePort")
		}
		if spec["externalIPs"] == nil {
			delete(spec, "externalTrafficPolicy")
		}
	}
}
