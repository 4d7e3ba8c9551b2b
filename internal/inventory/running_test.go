package inventory

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestRunningVersion(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ label, image, want string }{
		"the image was changed":      {label: "1.0.0", image: "op:v1.1.0", want: "v1.1.0"},
		"a variant of the same":      {label: "1.0.0", image: "op:v1.0.0-ubi", want: "1.0.0"},
		"a tag that is no version":   {label: "1.0.0", image: "op:latest", want: "1.0.0"},
		"a label that is no version": {label: "main", image: "op:1.0.0", want: "1.0.0"},
		"a digest":                   {image: "op@sha256:0", want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			workload := checktest.Object(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet,
				metadata: {name: op, labels: {app.kubernetes.io/version: %q}},
				spec: {template: {spec: {containers: [{name: op, image: %q}]}}}}`, c.label, c.image))
			expect.Equal(t, runningVersion([]*kube.Object{workload}), c.want)
		})
	}
}

func TestOlderTagComesFromAReadyPod(t *testing.T) {
	t.Parallel()
	pod := func(image string, ready corev1.ConditionStatus) corev1.Pod {
		return corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Image: "op-proxy:0.1.0"}, {Image: image}}},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}
	}
	pods := []corev1.Pod{pod("op:3.0.0", "True"), pod("op:2.0.0", "False"), pod("op:1.0.0", "True")}
	expect.Equal(t, olderTag(pods, "op", "3.0.0"), "1.0.0")
	expect.Equal(t, olderTag(pods[:2], "op", "3.0.0"), "")
}
