package health

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

func TestOf(t *testing.T) {
	t.Parallel()
	const (
		deployment = "apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 1}, status: "
		rolledOut  = "replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: 'True'}]"
		job        = "apiVersion: batch/v1, kind: Job, status: "
	)
	for text, want := range map[string]State{
		deployment + "{observedGeneration: 2, " + rolledOut + "}":                                                    {Ready: true},
		deployment + "{observedGeneration: 1, " + rolledOut + "}":                                                    {Reason: "generation"},
		deployment + "{observedGeneration: 2, conditions: [{type: ReplicaFailure, status: 'True', message: quota}]}": {Reason: "quota"},
		job + "{startTime: '2026-01-01T00:00:00Z', active: 1}":                                                       {Reason: "not Complete"},
		job + "{conditions: [{type: Failed, status: 'True'}]}":                                                       {Failed: true, Reason: "failed"},
		"apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion":                                     {Reason: "phase is not set"},
		"apiVersion: apiregistration.k8s.io/v1, kind: APIService":                                                    {Reason: "not Available"},
	} {
		o := &kube.Object{}
		if err := yaml.Unmarshal([]byte("{"+text+"}"), o); err != nil {
			t.Fatal(err)
		}
		if got := Of(o); got.Ready != want.Ready || got.Failed != want.Failed || !strings.Contains(got.Reason, want.Reason) {
			t.Errorf("%s: %+v, want %+v", text, got, want)
		}
	}
}
