package kube

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// StoppedAnnotation records the original replica count of a workload that opgrade scaled to zero for a migration. The
// annotation and the zero are set in one write, so an interrupted run cannot leave one without the other.
const StoppedAnnotation = "opgrade.dev/stopped-replicas"

// StoppedReplicas returns the replicas that o had before opgrade stopped it.
func StoppedReplicas(o *Object) (replicas int64, stopped bool) {
	replicas, err := strconv.ParseInt(Field[string](o.Object, "metadata", "annotations", StoppedAnnotation), 10, 32)
	return replicas, err == nil
}

// undoStop restores the replica count in a copy of a stopped workload, so that opgrade's own scale-down is not mistaken
// for a user's edit.
func undoStop(o *Object) {
	replicas, stopped := StoppedReplicas(o)
	if !stopped {
		return
	}
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", StoppedAnnotation)
	if spec := Map(o.Object, "spec"); spec["replicas"] == int64(0) {
		spec["replicas"] = replicas
	}
}
