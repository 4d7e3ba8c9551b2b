package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PodOf returns a pod like those that a workload's controller creates. It returns nil for any other object, a bare Pod
// included, and for a malformed template.
func PodOf(workload *Object) *corev1.Pod {
	t, templates := TypeOf(workload), PodTemplates(workload)
	var template corev1.PodTemplateSpec
	if !t.IsWorkload() || t == Pod || len(templates) == 0 ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(templates[0], &template) != nil {
		return nil
	}
	// Admission policies often treat a pod that has no owner differently.
	owner := metav1.OwnerReference{
		APIVersion: workload.GetAPIVersion(), Name: workload.GetName(), Controller: new(true),
		Kind: cmp.Or(map[Type]string{Deployment: "ReplicaSet", CronJob: "Job"}[t], workload.GetKind()),
		UID:  "00000000-0000-0000-0000-000000000000",
	}
	const longestPrefix = 55 // With its suffix, the pod's name is then a valid host name.
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name:      strings.TrimRight(owner.Name[:min(len(owner.Name), longestPrefix)], ".-") + "-dry-run",
		Namespace: workload.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{owner},
	}}
	for _, claim := range Maps(workload.Object, "spec", "volumeClaimTemplates") {
		name := Field[string](claim, "metadata", "name")
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + owner.Name + "-0"},
		}})
	}
	return pod
}

// WantedPods returns how many pods a workload asks for. It is 1 for a DaemonSet, and for a Job that is not suspended.
func WantedPods(workload *Object) int {
	switch spec := Map(workload.Object, "spec"); {
	case Field[bool](spec, "suspend"):
		return 0
	case spec["replicas"] != nil:
		return scaled(spec["replicas"], 0, false)
	}
	return 1
}

// ExistingPods returns how many pods a live workload has, and at least as many as it asks for. A Deployment whose
// rollout is stuck has more, and its next rollout begins by stopping the surplus.
func ExistingPods(workload *Object) int {
	return max(WantedPods(workload), int(Field[int64](workload.Object, "status", "replicas")))
}

// PodsStoppedFirst returns how many pods of the workload before are stopped without waiting for a pod of after.
func PodsStoppedFirst(before, after *Object) int {
	had, wants := ExistingPods(before), WantedPods(after)
	switch spec := Map(after.Object, "spec"); TypeOf(after) {
	case Deployment:
		// A Deployment's selector is immutable, so a new selector means that the Deployment is deleted first.
		if Field[string](spec, "strategy", "type") == "Recreate" ||
			!equality.Semantic.DeepEqual(Map(spec, "selector"), Map(before.Object, "spec", "selector")) {
			return had
		}
		rolling := Map(spec, "strategy", "rollingUpdate")
		orDefault := func(field string) any { return cmp.Or[any](rolling[field], "25%") }
		unavailable := scaled(orDefault("maxUnavailable"), wants, false)
		if scaled(orDefault("maxSurge"), wants, true) == 0 {
			unavailable = max(unavailable, 1)
		}
		return min(had, max(0, had-wants+unavailable))
	case DaemonSet:
		if scaled(Map(spec, "updateStrategy", "rollingUpdate")["maxSurge"], 1, true) > 0 {
			return 0
		}
	default:
	}
	return min(had, 1)
}

// scaled resolves a number, or a percentage of total. Any other value gives 0.
func scaled(value any, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(fmt.Sprint(value))), total, roundUp)
	return n
}
