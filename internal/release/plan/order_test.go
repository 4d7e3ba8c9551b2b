package plan

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

func TestOrderOfSteps(t *testing.T) {
	t.Parallel()
	const (
		workload = "apiVersion: apps/v1, kind: Deployment, metadata: {name: w}"
		hooks    = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{clientConfig: {service: {name: s}}}], "
		injected = hooks + "metadata: {name: h, annotations: {cert-manager.io/inject-ca-from: a/b}}"
		selfMade = hooks + "metadata: {name: h}"
		crd      = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c}, spec: {group: own.test, names: {kind: Own}}"
		own      = "apiVersion: own.test/v1, kind: Own, metadata: {name: o}"
		foreign  = "apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: f}"
	)
	for name, row := range map[string]struct {
		objects []string
		noWait  bool
		want    string
	}{
		"another operator's resource before the workload, its own after": {
			objects: []string{own, workload, foreign, crd}, want: "[write c wait c write f write w wait w write o]",
		},
		"a webhook after its server runs":    {objects: []string{injected, workload}, want: "[write w wait w write h]"},
		"one that its server may need first": {objects: []string{selfMade, workload}, want: "[write w wait w (for 20s) write h wait w]"},
		"--no-wait still waits for CRDs":     {objects: []string{workload, crd}, noWait: true, want: "[write c wait c write w]"},
		"a paused workload":                  {objects: []string{workload + ", spec: {paused: true}"}, want: "[write w]"},
	} {
		in := Input{Installation: "op", Operation: Upgrade, Options: Options{NoWait: row.noWait}}
		for _, text := range row.objects {
			in.Release.Objects = append(in.Release.Objects, checktest.Object(t, "{"+text+"}"))
		}
		in.APIs = kube.Assume(in.Release.Objects)
		var got []string
		for _, step := range NewDraft(in).Finish(Evidence{}).Steps {
			got = append(got, string(step.Kind), step.Objects[0].Name)
			if step.Grace > 0 {
				got = append(got, fmt.Sprintf("(for %s)", step.Grace))
			}
		}
		if diff := cmp.Diff(row.want, fmt.Sprint(got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnAggregatedRoleIsDeletedBeforeItsParts(t *testing.T) {
	t.Parallel()
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s, labels: {opgrade.dev/installation: op}}, %s}"
	objects := checktest.Objects(t, fmt.Sprintf(role, "part", "rules: []"), fmt.Sprintf(role, "whole", "aggregationRule: {}"))
	in := Input{
		Installation: "op", Operation: Uninstall, APIs: kube.Assume(objects),
		Past: Past{Base: &source.Release{Objects: objects}}, Live: kube.Index(objects),
	}
	var got [][]kube.ID
	for _, step := range NewDraft(in).Finish(Evidence{}).Steps {
		got = append(got, step.Objects)
	}
	if want := "[[ClusterRole/whole] [ClusterRole/part]]"; fmt.Sprint(got) != want {
		t.Errorf("the steps delete %v, want %s", got, want)
	}
}
