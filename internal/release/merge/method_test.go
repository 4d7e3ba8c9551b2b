package merge

import (
	"testing"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func TestMethod(t *testing.T) {
	t.Parallel()
	pod := func(spec string) *kube.Object {
		return checktest.Object(t, "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {"+spec+"}}")
	}
	widget := func(spec string) *kube.Object {
		return checktest.Object(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {"+spec+"}}")
	}
	definitions := checktest.Objects(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: widgets.example.com}, spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {
		properties: {tags: {type: array, x-kubernetes-list-type: set}, words: {type: array}}}}}}}]}}`)
	for name, test := range map[string]struct {
		current, merged *kube.Object
		want            Method
	}{
		"one port under two names": {
			merged: pod("containers: [{name: c, ports: [{name: a, containerPort: 53}, {name: b, containerPort: 53}]}]"),
			want:   NoApply,
		},
		"one port with two protocols": {
			merged: pod("containers: [{ports: [{protocol: TCP, containerPort: 53}, {protocol: UDP, containerPort: 53}]}]"),
		},
		"a pull secret twice": {merged: pod("imagePullSecrets: [{name: a}, {name: a}]"), want: NoApply},
		"a host alias twice":  {merged: pod("hostAliases: [{ip: 10.0.0.1}, {ip: 10.0.0.1}]"), want: NoApply},
		"duplicates that the change removes": {
			current: pod("imagePullSecrets: [{name: a}, {name: a}]"), merged: pod("imagePullSecrets: [{name: a}]"),
		},
		"repeats in lists that the server does not key": {
			merged: pod("tolerations: [{key: a}, {key: a}], containers: [{name: c, args: [-v, -v]}]"),
		},
		"an emptied map":                    {current: widget("a: {b: {c: d}}"), merged: widget("a: {b: {}}"), want: PatchThenApply},
		"an emptied set":                    {current: widget("tags: [a]"), merged: widget("tags: []"), want: PatchThenApply},
		"an emptied atomic list":            {current: widget("words: [a]"), merged: widget("words: []")},
		"a map that was empty":              {current: widget("a: {}"), merged: widget("a: {}, b: {}")},
		"an emptied map of a built-in kind": {current: pod("nodeSelector: {a: b}"), merged: pod("nodeSelector: {}")},
	} {
		crds := definitions
		if kube.TypeOf(test.merged) == kube.Pod {
			crds = nil
		}
		if got := (Result{Current: test.current, Merged: test.merged}).Method(crds); got != test.want {
			t.Errorf("%s: method %d, want %d", name, got, test.want)
		}
	}
}
