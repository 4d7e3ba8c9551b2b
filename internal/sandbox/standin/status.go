package standin

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// deploymentStatus returns the status for d. Like the other status functions in this file, it returns the same status
// again once that has been written. Otherwise each write would trigger another.

func deploymentStatus(d *appsv1.Deployment, failing bool) appsv1.DeploymentStatus {
	want := *d.Spec.Replicas
	total, updated, ready := want, want, want
	progressing := deploymentCondition(d, appsv1.DeploymentProgressing, corev1.ConditionTrue, "NewReplicaSetAvailable")
	if failing {
		ready = 0
		old := min(d.Status.AvailableReplicas, want)
		if old > 0 && d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
			total, updated, ready = old+1, 1, old
		}
		progressing = stalled(d)
	}
	available := deploymentCondition(d, appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable")
	if ready < want {
		available = deploymentCondition(d, appsv1.DeploymentAvailable,
			corev1.ConditionFalse, "MinimumReplicasUnavailable")
	}
	return appsv1.DeploymentStatus{
		ObservedGeneration:  d.Generation,
		Replicas:            total,
		UpdatedReplicas:     updated,
		ReadyReplicas:       ready,
		AvailableReplicas:   ready,
		UnavailableReplicas: total - ready,
		Conditions:          []appsv1.DeploymentCondition{available, progressing},
	}
}

// The reasons of a Deployment whose rollout has not ended.
const (
	rollingOut       = "ReplicaSetUpdated"
	deadlineExceeded = "ProgressDeadlineExceeded"
)

// stalled returns the Progressing condition of a rollout that cannot finish. The progress deadline starts again with
// each generation.
func stalled(d *appsv1.Deployment) appsv1.DeploymentCondition {
	if d.Status.ObservedGeneration != d.Generation {
		d = &appsv1.Deployment{Spec: d.Spec}
	}
	if at, waiting := deadline(d); waiting && time.Now().After(at) || conditionFor(d, deadlineExceeded) != nil {
		return deploymentCondition(d, appsv1.DeploymentProgressing, corev1.ConditionFalse, deadlineExceeded)
	}
	return deploymentCondition(d, appsv1.DeploymentProgressing, corev1.ConditionTrue, rollingOut)
}

// deadline returns when a Deployment that is rolling out will be past its progress deadline.
func deadline(object runtime.Object) (at time.Time, waiting bool) {
	d, ok := object.(*appsv1.Deployment)
	if !ok || conditionFor(d, rollingOut) == nil {
		return time.Time{}, false
	}
	limit := time.Duration(*d.Spec.ProgressDeadlineSeconds) * time.Second
	return conditionFor(d, rollingOut).LastUpdateTime.Add(limit), true
}

func conditionFor(d *appsv1.Deployment, reason string) *appsv1.DeploymentCondition {
	for _, c := range d.Status.Conditions {
		if c.Reason == reason {
			return &c
		}
	}
	return nil
}

// deploymentCondition returns a condition for d. If d already has the same one, its timestamps are kept.
func deploymentCondition(
	d *appsv1.Deployment, kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason string,
) appsv1.DeploymentCondition {
	if c := conditionFor(d, reason); c != nil && c.Type == kind && c.Status == status {
		return *c
	}
	now := metav1.Now()
	return appsv1.DeploymentCondition{
		Type:               kind,
		Status:             status,
		Reason:             reason,
		LastUpdateTime:     now,
		LastTransitionTime: now,
	}
}

func statefulSetStatus(set *appsv1.StatefulSet, failing bool) appsv1.StatefulSetStatus {
	want := *set.Spec.Replicas
	revision := set.Name + "-" + digest(set.Spec.Template.String())
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation,
		CurrentRevision:    revision,
		UpdateRevision:     revision,
	}
	switch old := min(set.Status.ReadyReplicas, want-1); {
	case !failing:
		status.Replicas, status.CurrentReplicas, status.UpdatedReplicas, status.ReadyReplicas = want, want, want, want
	case set.Status.CurrentRevision == "" || set.Status.CurrentRevision == revision:
		// Pods start in order, so the first holds up the rest.
		status.Replicas, status.CurrentReplicas, status.UpdatedReplicas = 1, 1, 1
	default:
		// One Pod is replaced at a time, and the others stay at the old revision.
		status.CurrentRevision = set.Status.CurrentRevision
		status.Replicas, status.CurrentReplicas, status.UpdatedReplicas, status.ReadyReplicas = old+1, old, 1, old
	}
	status.AvailableReplicas = status.ReadyReplicas
	return status
}

// daemonSetStatus simulates a cluster with one node, on which the old Pod stops before the new one starts.
func daemonSetStatus(set *appsv1.DaemonSet, failing bool) appsv1.DaemonSetStatus {
	status := appsv1.DaemonSetStatus{
		ObservedGeneration:     set.Generation,
		DesiredNumberScheduled: 1,
		CurrentNumberScheduled: 1,
		UpdatedNumberScheduled: 1,
	}
	if failing {
		status.NumberUnavailable = 1
	} else {
		status.NumberReady, status.NumberAvailable = 1, 1
	}
	return status
}

func jobStatus(job *batchv1.Job, failing bool) batchv1.JobStatus {
	if job.Status.CompletionTime != nil || suspended(job) {
		return job.Status
	}
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: job.Status.StartTime}
	if status.StartTime == nil {
		status.StartTime = &now
	}
	if failing {
		status.Active = 1
		return status
	}
	status.CompletionTime, status.Succeeded = &now, 1
	if job.Spec.Completions != nil {
		status.Succeeded = *job.Spec.Completions
	}
	// The server accepts the Complete condition only together with SuccessCriteriaMet.
	for _, kind := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{
			Type: kind, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonCompletionsReached,
			LastProbeTime: now, LastTransitionTime: now,
		})
	}
	return status
}

func suspended(job *batchv1.Job) bool {
	return job.Spec.Suspend != nil && *job.Spec.Suspend
}
