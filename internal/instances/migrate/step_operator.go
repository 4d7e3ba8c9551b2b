package migrate

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

func replicasOf(workload *kube.Object) int64 {
	return kube.Field[int64](workload.Object, "spec", "replicas")
}

// scaling returns the merge patch that sets a workload's replicas and its stopped annotation. A nil note removes the
// annotation.
func scaling(replicas int64, note any) map[string]any {
	return map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{kube.StoppedAnnotation: note}},
		"spec":     map[string]any{"replicas": replicas},
	}
}

// stop scales the workloads to zero, and waits until their pods are gone.
func (r stepRunner) stop(ctx context.Context) error {
	for _, w := range r.Workloads {
		err := r.Cluster.Amend(ctx, w.At, func(live *kube.Object) map[string]any {
			if replicasOf(live) == 0 {
				return nil
			}
			return scaling(0, strconv.FormatInt(replicasOf(live), 10))
		})
		if err != nil {
			return err
		}
	}
	return cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		running, err := r.running(ctx, r.Workloads)
		if running != "" && r.Overdue(spent) {
			err = fmt.Errorf("timed out: %s", running)
		}
		r.Progress.Report(r.title, running)
		return running == "", err
	})
}

// running describes a workload that may still have pods, or returns "" if none has. It lists the pods too, because a
// workload's status does not count those that are shutting down.
func (r stepRunner) running(ctx context.Context, workloads []schedule.Workload) (string, error) {
	for _, w := range workloads {
		live, err := r.Cluster.Get(ctx, w.At)
		if err != nil {
			return "", err
		} else if live == nil {
			continue
		}
		status := kube.Map(live.Object, "status")
		observed := kube.Field[int64](status, "observedGeneration")
		switch {
		case replicasOf(live) > 0:
			return "", fmt.Errorf("%s was scaled up by someone else while it had to be stopped; "+
				"keep them from that, and check the instances against the backup", w.At.ID)
		case kube.Field[int64](status, "replicas") > 0 || observed > 0 && observed < live.GetGeneration():
			return w.At.String() + " still has pods", nil
		}
		pods, err := r.Cluster.Pods(ctx, live)
		if err != nil {
			return "", fmt.Errorf("listing the pods of %s: %w", w.At.ID, err)
		}
		for _, pod := range pods {
			owner := metav1.GetControllerOf(&pod)
			ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
			if !ended && (owner == nil || strings.HasPrefix(owner.Name, w.At.Name)) {
				return fmt.Sprintf("%s still has the pod %s", w.At.ID, pod.Name), nil
			}
		}
	}
	return "", nil
}

// start restores the replica count of each stopped workload, unless the release or someone else has set another count
// meanwhile.
func (r stepRunner) start(ctx context.Context) error {
	for _, w := range r.Workloads {
		err := r.Cluster.Amend(ctx, w.At, func(live *kube.Object) map[string]any {
			replicas, stopped := kube.StoppedReplicas(live)
			if !stopped {
				return nil
			}
			if replicasOf(live) > 0 || w.StaysDown {
				replicas = replicasOf(live)
			}
			return scaling(replicas, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
