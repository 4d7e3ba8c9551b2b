package rollout

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
)

// recent is for how long after its soak an earlier run's upgrade is taken to be the cause of a restart, or of an
// instance that is no longer Ready. Without a limit, a node's reboot would fail a cluster that was upgraded months ago.
const recent = 24 * time.Hour

// resumedFrom returns when an earlier run began the upgrade that this run goes on with, or the zero time if none did
// after notBefore. reached says that the last succeeded revision already has the new version.
func resumedFrom(log history.Log, reached bool, notBefore time.Time) time.Time {
	first := len(log)
	if reached && log.Last().Status == history.Succeeded {
		first--
	}
	for first > 0 && log[first-1].Status != history.Succeeded {
		first--
	}
	for _, r := range log[first:] {
		if r.Time.After(notBefore) {
			return r.Time.Truncate(time.Second) // The times in an object's status are whole seconds.
		}
	}
	return time.Time{}
}

// observation is what was read of an operator's workloads at one time.
type observation struct {
	// trouble says why the operator is not healthy. It is nil if the operator is.
	trouble error
	pods    []corev1.Pod
	// rolledOut is when the last of the Deployments finished its rollout.
	rolledOut time.Time
}

// healthySince returns since when an operator has been running as it is now, but no time before its upgrade.
func (o observation) healthySince(upgraded, now time.Time) time.Time {
	times := []time.Time{upgraded, o.rolledOut}
	for _, pod := range o.pods {
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodReady {
				times = append(times, c.LastTransitionTime.Time)
			}
		}
	}
	if since := slices.MaxFunc(times, time.Time.Compare); !upgraded.IsZero() && since.Before(now) {
		return since
	}
	return now
}

// restarts counts the restarts of containers, by their pod's UID and their name.
type restarts map[[2]string]int32

// excused returns the restarts that do not count against an operator: those before resumed, and those during its
// rollout, as some operators restart once to load a certificate. If resumed is zero, it returns all restarts so far.
func (o observation) excused(resumed time.Time) restarts {
	excused := restarts{}
	for _, pod := range o.pods {
		for _, c := range containers(pod) {
			last := lastRestart(c)
			if resumed.IsZero() || !last.IsZero() && (last.Before(resumed) || last.Before(o.rolledOut)) {
				excused[[2]string{string(pod.UID), c.Name}] = c.RestartCount
			}
		}
	}
	return excused
}

// restarted returns an error if a container has restarted more often than is excused.
func (o observation) restarted(excused restarts) error {
	for _, pod := range o.pods {
		for _, c := range containers(pod) {
			if c.RestartCount <= excused[[2]string{string(pod.UID), c.Name}] {
				continue
			}
			why := ""
			if last := c.LastTerminationState.Terminated; last != nil {
				why = fmt.Sprintf(" (%s, exit code %d)", cmp.Or(last.Reason, "Error"), last.ExitCode)
			}
			return fmt.Errorf("container %s of pod %s/%s has restarted since the upgrade%s; "+
				"if that was harmless, delete the pod to soak again", c.Name, pod.Namespace, pod.Name, why)
		}
	}
	return nil
}

func containers(pod corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// lastRestart returns when a container last restarted, or the zero time if its status does not say.
func lastRestart(c corev1.ContainerStatus) time.Time {
	if last := c.LastTerminationState.Terminated; last != nil && !last.FinishedAt.IsZero() {
		return last.FinishedAt.Time
	}
	if c.State.Running != nil {
		return c.State.Running.StartedAt.Time
	}
	return time.Time{}
}

// isUnrelated reports whether a pod that a workload selects is being deleted or belongs to a Job. Charts often give
// their Jobs the labels that the operator's Deployment selects.
func isUnrelated(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	return pod.DeletionTimestamp != nil || owner != nil && owner.Kind == "Job"
}

// readiness is what an instance's status says about it.
type readiness struct {
	ready bool
	// reason is the one-word reason. The message is left out, because it can quote a Secret.
	reason string
	// changed is when the instance became ready or stopped being so. It is zero if the instance reports nothing.
	changed time.Time
}

// readinessOf reads an instance's Ready condition, or the phase of a ClusterServiceVersion.
func readinessOf(o *kube.Object) readiness {
	status := kube.Condition(o, "Ready")
	ready := status["status"] == "True"
	if kube.TypeOf(o) == kube.CSV {
		status = kube.Map(o.Object, "status")
		ready = status["phase"] == "Succeeded"
	}
	changed := timeOf(status, "lastTransitionTime")
	if status != nil && changed.IsZero() {
		changed = statusWritten(o)
	}
	return readiness{ready: ready, reason: kube.Field[string](status, "reason"), changed: changed}
}

// statusWritten returns when an object's status was last changed, according to its managedFields.
func statusWritten(o *kube.Object) time.Time {
	var last time.Time
	for _, entry := range o.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) && entry.FieldsV1 != nil &&
			bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:status"`)) {
			last = entry.Time.Time
		}
	}
	return last
}

// wasReady reports whether an instance was Ready before the upgrade. If an earlier run began the upgrade, at resumed,
// nobody has recorded that. An older instance whose Ready condition has changed since then is taken to have been Ready.
func wasReady(o *kube.Object, resumed time.Time) bool {
	r := readinessOf(o)
	return r.ready || !resumed.IsZero() && !r.changed.Before(resumed) && !o.GetCreationTimestamp().After(resumed)
}

// timeOf returns the time in a field, or the zero time if the field holds none.
func timeOf(fields map[string]any, name string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, kube.Field[string](fields, name))
	return parsed
}
