package health

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Trouble describes why a workload's pods are not running, or returns "" if their status shows no problem. It checks
// the newest pod first, because that pod belongs to the current rollout.
func Trouble(pods []corev1.Pod) string {
	newestFirst := func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) }
	for _, pod := range slices.SortedFunc(slices.Values(pods), newestFirst) {
		if trouble := podTrouble(pod); trouble != "" && pod.DeletionTimestamp == nil {
			return "pod " + pod.Name + " " + trouble
		}
	}
	return ""
}

func podTrouble(pod corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return fmt.Sprintf("is unschedulable (%s): %s", c.Reason, c.Message)
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if trouble := containerTrouble(container); trouble != "" {
			return trouble
		}
	}
	return ""
}

func containerTrouble(c corev1.ContainerStatus) string {
	waiting := c.State.Waiting
	if waiting == nil {
		if c.State.Running != nil && !c.Ready {
			return fmt.Sprintf("runs, but container %s is not ready", c.Name)
		}
		return ""
	}
	switch waiting.Reason {
	case "ContainerCreating", "PodInitializing":
		return ""
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
		return fmt.Sprintf("cannot pull the image %s (%s)", c.Image, waiting.Reason)
	case "CrashLoopBackOff":
		trouble := fmt.Sprintf("is in a crash loop (%s) in container %s", waiting.Reason, c.Name)
		// The termination message is left out, because it can be the program's log and contain secrets.
		if last := c.LastTerminationState.Terminated; last != nil {
			trouble += fmt.Sprintf(", last exit code %d", last.ExitCode)
		}
		return trouble
	}
	return fmt.Sprintf("cannot start container %s (%s): %s", c.Name, waiting.Reason, waiting.Message)
}
