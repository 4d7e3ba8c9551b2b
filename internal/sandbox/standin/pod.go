package standin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// originAnnotation identifies the workload and pod template that a Pod was created from.
const originAnnotation = "sandbox.opgrade.dev/origin"

// failingPod returns a Pod whose status shows why template cannot run, or nil if it can run.
func failingPod(owner *metav1.OwnerReference, template corev1.PodTemplateSpec) *corev1.Pod {
	status, failing := podStatus(template.Spec)
	if !failing {
		return nil
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Labels:          template.Labels,
			Annotations:     map[string]string{originAnnotation: digest(string(owner.UID) + template.String())},
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec:   template.Spec,
		Status: status,
	}
}

func podStatus(spec corev1.PodSpec) (status corev1.PodStatus, failing bool) {
	status.Phase = corev1.PodPending
	if slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), unschedulable) {
		status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "0/1 nodes are available: 1 Insufficient cpu.",
		}}
		return status, true
	}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
		{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady"},
	}
	if status.InitContainerStatuses = failures(spec.InitContainers); len(status.InitContainerStatuses) > 0 {
		return status, true
	}
	status.ContainerStatuses = failures(spec.Containers)
	if slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		status.Phase = corev1.PodRunning
	}
	return status, len(status.ContainerStatuses) > 0
}

func unschedulable(c corev1.Container) bool {
	return strings.Contains(c.Image, "unschedulable")
}

// failures returns a status for each of the containers that cannot run.
func failures(containers []corev1.Container) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for _, c := range containers {
		status := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
		switch {
		case strings.Contains(c.Image, "broken"):
			status.State.Waiting = &corev1.ContainerStateWaiting{
				Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", c.Image),
			}
		case strings.Contains(c.Image, "crashloop"):
			status.State.Waiting = &corev1.ContainerStateWaiting{
				Reason: "CrashLoopBackOff", Message: "back-off 40s restarting failed container=" + c.Name,
			}
			status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
			status.RestartCount = 3
		default:
			continue
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// syncPod creates or updates the named Pod to match want. If want is nil, it deletes the Pod.
func (s *StandIn) syncPod(ctx context.Context, name cache.ObjectName, want *corev1.Pod) error {
	pods := s.client.CoreV1().Pods(name.Namespace)
	live, err := pods.Get(ctx, name.Name, metav1.GetOptions{})
	exists := err == nil
	if !exists && !apierrors.IsNotFound(err) {
		return err
	}
	if exists && (want == nil || live.Annotations[originAnnotation] != want.Annotations[originAnnotation]) {
		if err := pods.Delete(ctx, name.Name, *metav1.NewDeleteOptions(0)); err != nil {
			return err
		}
		exists = false
	}
	if want == nil {
		return nil
	}
	if !exists {
		want.Name = name.Name
		if live, err = pods.Create(ctx, want, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	want.Status.QOSClass = live.Status.QOSClass
	live.Status = want.Status
	_, err = pods.UpdateStatus(ctx, live, metav1.UpdateOptions{})
	return err
}
