package check_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func servedAPIs() kube.APIs {
	v1 := kube.API{Versions: []string{"v1"}}
	return kube.APIs{Kinds: map[schema.GroupKind]kube.API{
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: v1,
		{Group: "apiregistration.k8s.io", Kind: "APIService"}:             v1,
		{Group: "policy", Kind: "PodDisruptionBudget"}:                    v1,
		{Group: widgetGroup, Kind: "Widget"}:                              {Versions: []string{"v1alpha1"}},
	}}
}

func TestMissingAPIs(t *testing.T) {
	t.Parallel()
	objects := append(widgetCRD(t, crdVersion{}), checktest.Objects(t,
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: new}}",
		"{apiVersion: example.com/v1alpha1, kind: Widget, metadata: {name: dropped}}",
		"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}",
		"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b}}",
		"{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.own.example.com}, spec: {group: own.example.com, version: v1}}",
		"{apiVersion: own.example.com/v1, kind: Gadget, metadata: {name: a}}",
	)...)
	want := []string{"block requirements:example.com/v1alpha1/Widget dropped", "block requirements:policy/v1beta1/PodDisruptionBudget"}
	if diff := cmp.Diff(want, checktest.Brief(check.MissingAPIs(objects, servedAPIs()))); diff != "" {
		t.Error(diff)
	}
}

func TestUnmetNeeds(t *testing.T) {
	t.Parallel()
	offer := check.Offer{Kubernetes: "v1.30.0-gke.1", APIs: servedAPIs(), Packages: []check.Package{{Name: "certs", Version: "v1.4.0"}}}
	needing := func(name, versions string) check.Required {
		return check.Required{Packages: []check.Package{{Name: name, Version: versions}}}
	}
	for name, test := range map[string]struct {
		needs check.Required
		want  []string
	}{
		"nothing":                  {},
		"the vendor's own version": {needs: check.Required{Kubernetes: "1.30.0"}},
		"a later Kubernetes":       {check.Required{Kubernetes: "1.31"}, []string{"block requirements:kubernetes"}},
		"no version at all":        {check.Required{Kubernetes: "recent"}, []string{"warn unchecked:requirements:kubernetes"}},
		"an API": {
			check.Required{APIs: []schema.GroupVersionKind{{Group: widgetGroup, Version: "v1alpha1", Kind: "Widget"}, {Group: widgetGroup, Version: "v1", Kind: "Widget"}}},
			[]string{"block requirements:example.com/v1/Widget"},
		},
		"a package in range":       {needs: needing("certs", ">=1.2.0 <2.0.0")},
		"a package at any version": {needs: needing("certs", "")},
		"a package out of range":   {needing("certs", ">=1.5.0"), []string{"block requirements:package/certs"}},
		"an absent package":        {needing("queue", ""), []string{"block requirements:package/queue"}},
		"a range that is none":     {needing("certs", "newest"), []string{"warn unchecked:requirements:package/certs"}},
	} {
		if diff := cmp.Diff(test.want, checktest.Brief(test.needs.Unmet(offer))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
