package kube_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

func TestRemovedIn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		apiVersion, kind string
		want             int
	}{
		{apiVersion: "flowcontrol.apiserver.k8s.io/v1beta3", kind: "FlowSchema", want: 32},
		{apiVersion: "extensions/v1beta1", kind: "Ingress", want: 22},
		{apiVersion: "policy/v1beta1", kind: "PodSecurityPolicy", want: 25},
		{apiVersion: "autoscaling/v2beta2", kind: "HorizontalPodAutoscaler", want: 26},
		{apiVersion: "apps/v1", kind: "Deployment"},
		{apiVersion: "example.com/v1beta1", kind: "Widget"},
	} {
		if got := kube.RemovedIn(schema.FromAPIVersionAndKind(c.apiVersion, c.kind)); got != c.want {
			t.Errorf("%s %s is removed in 1.%d, want 1.%d", c.apiVersion, c.kind, got, c.want)
		}
	}
}
