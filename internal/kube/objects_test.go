package kube

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, documents ...string) []*Object {
	t.Helper()
	var objects []*Object
	for _, document := range documents {
		o := &Object{}
		if err := yaml.Unmarshal([]byte(document), o); err != nil {
			t.Fatalf("%v in %s", err, document)
		}
		objects = append(objects, o)
	}
	return objects
}

func workload(name, pod string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {template: {spec: {" + pod + "}}}}"
}

func TestNormalize(t *testing.T) {
	t.Parallel()
	const hooks = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: "
	for in, want := range map[string]string{
		"{kind: A, metadata: {name: a, uid: u, creationTimestamp: null}, spec: {m: {creationTimestamp: null}}, status: {}}": "{kind: A, metadata: {name: a}, spec: {m: {}}}",
		"{apiVersion: v1, kind: Secret, data: {a: eA==}, stringData: {a: b}}":                                               "{apiVersion: v1, kind: Secret, data: {a: Yg==}}",
		"{apiVersion: v1, kind: Service, spec: {ports: [{port: 1}, {port: 1, protocol: UDP}]}}":                             "{apiVersion: v1, kind: Service, spec: {ports: [{port: 1, protocol: TCP}, {port: 1, protocol: UDP}]}}",
		hooks + "[{clientConfig: {caBundle: Cg==}}]}":                                                                       hooks + "[{clientConfig: {}}]}",
		workload("a", "serviceAccount: s"):                                                                                  workload("a", "serviceAccountName: s"),
		workload("a", "containers: [{env: [{name: A, value: a}, {name: B}, {name: A}]}]"):                                   workload("a", "containers: [{env: [{name: B}, {name: A}]}]"),
	} {
		objects := parse(t, in, want)
		Normalize(objects[0])
		if diff := cmp.Diff(objects[1], objects[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", in, diff)
		}
	}
}

func TestVersionOf(t *testing.T) {
	t.Parallel()
	const labelled = "{kind: A, metadata: {labels: {app.kubernetes.io/version: label}}}"
	image := workload("x-operator", "containers: [{name: proxy, image: 'p:0'}, {name: main, image: 'host:5000/x:tag@sha256:0'}]")
	for want, documents := range map[string][]string{
		"csv":   {image, labelled, "{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, spec: {version: csv}}"},
		"label": {image, labelled},
		"tag":   {workload("cache", "containers: [{image: 'cache:7'}]"), image},
		"":      {workload("a", "containers: [{image: 'host:5000/x@sha256:0'}]")},
	} {
		if got := VersionOf(parse(t, documents...)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLower(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]string]bool{
		{"v0.9.0", "0.10"}: true, {"1.0.0-rc.1", "1.0.0"}: true, {"v1", "v2"}: true,
		{"1.0.0", "1.0.0"}: false, {"latest", "1.0.0"}: false, {"", "1.0.0"}: false, {"1234567", "7654321"}: false,
	} {
		if got := Lower(pair[0], pair[1]); got != want {
			t.Errorf("Lower%q = %t", pair, got)
		}
	}
}

func TestMirrors(t *testing.T) {
	t.Parallel()
	mirrors := Mirrors{"quay.io": "m.test", "quay.io/special/app": "s.test/app", "docker.io": "hub.test", "loop.test": "loop.test/in"}
	for in, want := range map[string]string{
		"image: quay.io/a/b:1":                         "image: m.test/a/b:1",
		"image: quay.io/special/app:1":                 "image: s.test/app:1",
		"image: quay.io/special/apple":                 "image: m.test/special/apple",
		"image: quay.io.example/a":                     "image: quay.io.example/a",
		"image: busybox":                               "image: hub.test/library/busybox",
		"image: loop.test/in/a":                        "image: loop.test/in/a",
		"args: ['--i=quay.io/a,quay.io/b', quay.io/c]": "args: ['--i=m.test/a,m.test/b', m.test/c]",
		"args: ['--url=https://quay.io/a']":            "args: ['--url=https://quay.io/a']",
		"args: ['--wasm=oci://quay.io/a:1']":           "args: ['--wasm=oci://m.test/a:1']",
		"env: [{name: I, value: quay.io/a}]":           "env: [{name: I, value: m.test/a}]",
	} {
		objects := parse(t, workload("a", "containers: [{"+in+"}]"), workload("a", "containers: [{"+want+"}]"))
		if diff := cmp.Diff(objects[1:], mirrors.Rewrite(objects[:1])); diff != "" {
			t.Errorf("%s (-want +got):\n%s", in, diff)
		}
	}
}
