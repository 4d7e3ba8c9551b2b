package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
)

// at returns an hour of one day, or the zero time for 0.
func at(hour int) time.Time {
	if hour == 0 {
		return time.Time{}
	}
	return time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC)
}

func TestResumedFrom(t *testing.T) {
	for _, tc := range []struct {
		name string
		// statuses are those of the revisions, which were made at 1, 2 and 3 o'clock.
		statuses        string
		reached         bool
		notBefore, want int
	}{
		{name: "an install"},
		{name: "a new upgrade", statuses: "succeeded succeeded"},
		{name: "already upgraded", statuses: "succeeded succeeded", reached: true, want: 2},
		{name: "killed half-way", statuses: "succeeded failed pending", want: 2},
		{name: "upgraded at the second attempt", statuses: "succeeded failed succeeded", reached: true, want: 2},
		{name: "an attempt of long ago", statuses: "succeeded failed succeeded", reached: true, notBefore: 2, want: 3},
		{name: "upgraded long ago", statuses: "succeeded succeeded", reached: true, notBefore: 5},
	} {
		var log history.Log
		for i, status := range strings.Fields(tc.statuses) {
			log = append(log, history.Revision{Status: history.Status(status), Time: at(i + 1)})
		}
		if got := resumedFrom(log, tc.reached, at(tc.notBefore)); !got.Equal(at(tc.want)) {
			t.Errorf("%s: got %v, want %v", tc.name, got, at(tc.want))
		}
	}
}

func TestRestarts(t *testing.T) {
	observed := func(count int32, last, rolledOut int) observation {
		c := corev1.ContainerStatus{Name: "manager", RestartCount: count}
		c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(at(last))}
		pod := corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{c}}}
		return observation{pods: []corev1.Pod{pod}, rolledOut: at(rolledOut)}
	}
	for _, tc := range []struct {
		name                     string
		count, more              int32
		last, rolledOut, resumed int
		fail                     string
	}{
		{name: "none"},
		{name: "before the soak", count: 2, last: 5},
		{name: "during the soak", count: 2, more: 1, last: 5, fail: "has restarted"},
		{name: "before an earlier run's upgrade", count: 1, last: 1, resumed: 2},
		{name: "during an earlier run's rollout", count: 1, last: 3, resumed: 2, rolledOut: 4},
		{name: "since an earlier run's rollout", count: 1, last: 5, resumed: 2, rolledOut: 4, fail: "has restarted"},
		{name: "at an unknown time", count: 1, resumed: 2, fail: "has restarted"},
	} {
		excused := observed(tc.count, tc.last, tc.rolledOut).excused(at(tc.resumed))
		wantError(t, tc.name, observed(tc.count+tc.more, tc.last, tc.rolledOut).restarted(excused), tc.fail)
	}
}

func TestHealthySince(t *testing.T) {
	const now = 10
	for _, tc := range []struct {
		name                                string
		upgraded, rolledOut, podReady, want int
	}{
		{name: "only the revision is known", upgraded: 2, want: 2},
		{name: "a slow rollout", upgraded: 2, rolledOut: 4, podReady: 3, want: 4},
		{name: "a pod that became ready later", upgraded: 2, rolledOut: 3, podReady: 5, want: 5},
		{name: "a clock that is ahead", upgraded: 11, want: now},
		{name: "a revision without a time", rolledOut: 1, want: now},
	} {
		ready := corev1.PodCondition{Type: corev1.PodReady, LastTransitionTime: metav1.NewTime(at(tc.podReady))}
		pod := corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{ready}}}
		o := observation{pods: []corev1.Pod{pod}, rolledOut: at(tc.rolledOut)}
		if got := o.healthySince(at(tc.upgraded), at(now)); !got.Equal(at(tc.want)) {
			t.Errorf("%s: got %v, want %v", tc.name, got, at(tc.want))
		}
	}
}

func TestWasReady(t *testing.T) {
	unready := func(hour int) string {
		return `{conditions: [{type: Ready, status: "False", lastTransitionTime: "` + at(hour).Format(time.RFC3339) + `"}]}`
	}
	const timeless = `{conditions: [{type: Ready, status: "False"}]}`
	for _, tc := range []struct {
		name, kind, status        string
		created, written, resumed int
		want                      bool
	}{
		{name: "Ready", status: `{conditions: [{type: Ready, status: "True"}]}`, want: true},
		{name: "not Ready", status: unready(5)},
		{name: "no Ready condition", status: "{phase: Succeeded}", written: 5, resumed: 4},
		{name: "a CSV", kind: "ClusterServiceVersion", status: "{phase: Succeeded}", want: true},
		{name: "changed since an earlier run", status: unready(5), created: 1, resumed: 4, want: true},
		{name: "changed before an earlier run", status: unready(3), created: 1, written: 5, resumed: 4},
		{name: "created since an earlier run", status: unready(6), created: 5, resumed: 4},
		{name: "no time, and written since", status: timeless, created: 1, written: 5, resumed: 4, want: true},
		{name: "no time, and written before", status: timeless, created: 1, written: 3, resumed: 4},
	} {
		manifest := fmt.Sprintf(`{apiVersion: operators.coreos.com/v1alpha1, kind: "%s", status: %s, metadata: {
  creationTimestamp: "%s", managedFields: [{time: "%s", fieldsV1: {"f:status": {}}}]}}`,
			tc.kind, tc.status, at(tc.created).Format(time.RFC3339), at(tc.written).Format(time.RFC3339))
		o := &kube.Object{}
		if err := yaml.Unmarshal([]byte(manifest), &o.Object); err != nil {
			t.Fatal(err)
		}
		if got := wasReady(o, at(tc.resumed)); got != tc.want {
			t.Errorf("%s: got %t, want %t", tc.name, got, tc.want)
		}
	}
}
