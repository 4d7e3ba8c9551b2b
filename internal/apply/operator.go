package apply

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// patchLocked sends the merge patch that of makes of the live object, unless that is nil or the object is gone.
func (r Runner) patchLocked(ctx context.Context, at release.Address, of func(*release.Object) map[string]any) error {
	for range maxRebases {
		live, err := r.Cluster.Get(ctx, at)
		if live == nil {
			return err
		}
		patch := of(live)
		if patch == nil {
			return nil
		}
		release.Map(patch, "metadata")["resourceVersion"] = live.GetResourceVersion()
		err = cluster.Retry(ctx, func() error {
			_, err := r.Cluster.Write().Patch(ctx, at, patch)
			return err
		})
		if err == nil || apierrors.IsNotFound(err) {
			return nil
		} else if !apierrors.IsConflict(err) {
			return fmt.Errorf("%s: %w", at.ID, err)
		}
	}
	return fmt.Errorf("%s changes too often to be written safely; run the command again", at.ID)
}

func replicasOf(workload *release.Object) int64 {
	return release.Field[int64](workload.Object, "spec", "replicas")
}

func scaling(replicas int64, note any) map[string]any {
	return map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{release.StoppedAnnotation: note}},
		"spec":     map[string]any{"replicas": replicas},
	}
}

// stop scales the workloads to zero, and waits until their pods are gone.
func (r Runner) stop(ctx context.Context, step plan.Step) error {
	for _, w := range step.Workloads {
		err := r.patchLocked(ctx, w.At, func(live *release.Object) map[string]any {
			if replicasOf(live) == 0 {
				return nil
			}
			return scaling(0, strconv.FormatInt(replicasOf(live), 10))
		})
		if err != nil {
			return err
		}
	}
	for start := time.Now(); ; {
		running, err := r.running(ctx, step.Workloads)
		if running == "" || err != nil {
			return err
		}
		if time.Now().After(later(r.Deadline, start.Add(settle))) {
			return fmt.Errorf("timed out: %s", running)
		}
		r.Progress.Say(step.Title, running)
		if err := pause(ctx, start); err != nil {
			return err
		}
	}
}

// running says what may still run, or nothing. A workload's status leaves out the pods that are shutting down.
func (r Runner) running(ctx context.Context, workloads []plan.Workload) (string, error) {
	for _, w := range workloads {
		live, err := r.Cluster.Get(ctx, w.At)
		if err != nil {
			return "", err
		} else if live == nil {
			continue
		}
		status := release.Map(live.Object, "status")
		observed := release.Field[int64](status, "observedGeneration")
		switch {
		case replicasOf(live) > 0:
			return "", fmt.Errorf("%s was scaled up by someone else while it had to be stopped; keep them from that, and check the instances against the backup", w.At.ID)
		case release.Field[int64](status, "replicas") > 0 || observed > 0 && observed < live.GetGeneration():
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

// start gives each workload its replicas back, unless the release or someone else has given it others meanwhile.
func (r Runner) start(ctx context.Context, step plan.Step) error {
	for _, w := range step.Workloads {
		err := r.patchLocked(ctx, w.At, func(live *release.Object) map[string]any {
			replicas, stopped := release.StoppedReplicas(live)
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
