package kube

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// StoppedAnnotation holds the replicas of a workload that opgrade has scaled to zero for a migration. It is
// written together with the zero, so that no run, however it ends, can leave the one without the other.
const StoppedAnnotation = "opgrade.dev/stopped-replicas"

// StoppedReplicas returns the replicas that o had before opgrade stopped it.
func StoppedReplicas(o *Object) (replicas int64, stopped bool) {
	replicas, err := strconv.ParseInt(Field[string](o.Object, "metadata", "annotations", StoppedAnnotation), 10, 32)
	return replicas, err == nil
}

// undoStop makes a stopped workload look as it did before, so that the stop is never taken for an edit.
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
