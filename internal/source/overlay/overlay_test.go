package overlay_test

import (
	"encoding/json"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/overlay"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const shipped = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: op, namespace: ops},
 spec: {replicas: 1, template: {spec: {containers: [{name: a, image: a, args: [--old]}, {name: b, image: b}]}}}}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: op}, spec: {endpoints: [{port: a}], x: z}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, data: {a: YQ==}}
`

func release(t *testing.T) source.Release {
	t.Helper()
	objects, err := manifest.DecodeFiles([]manifest.File{{Name: "release", Data: []byte(shipped)}})
	expect.NoError(t, err)
	return source.NewRelease("release", objects)
}

func patched(t *testing.T, patches string) (overlay.Result, error) {
	t.Helper()
	parsed, err := overlay.ParsePatches(manifest.File{Name: "p.yaml", Data: []byte(patches)}, overlay.Target{})
	if err != nil {
		return overlay.Result{}, err
	}
	// The overlay goes through its stored form, as a remembered one does.
	var stored overlay.Overlay
	text, err := json.Marshal(overlay.Overlay{Patches: parsed})
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(text, &stored))
	expect.Equal(t, stored.Equal(overlay.Overlay{Patches: parsed}), true)
	given := release(t)
	result, err := stored.Apply(given)
	expect.Equal(t, given.Digest(), release(t).Digest())
	return result, err
}

func TestPatches(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		patches string
		object  int
		want    string
	}{
		"a part of an object merges lists by key": {
			patches: "{kind: Deployment, metadata: {name: op}, spec: {template: {spec: {containers: [{name: b, image: c}]}}}}",
			want:    `[{"args":["--old"],"image":"a","name":"a"},{"image":"c","name":"b"}]`,
		},
		"a custom resource's lists are replaced": {
			patches: "{kind: ServiceMonitor, metadata: {name: op}, spec: {endpoints: [{port: b}], x: null}}",
			object:  1, want: `"spec":{"endpoints":[{"port":"b"}]}`,
		},
		"a JSON patch": {
			patches: "{target: {kind: deployment}, patch: [{op: add, path: /spec/template/spec/containers/0/args/-, value: <a>}]}",
			want:    `["--old","\u003ca\u003e"]`,
		},
		"the list of a kustomization": {
			patches: "- target: {group: apps, version: v1, kind: Deployment, name: o*}\n" +
				"  patch: |\n    metadata: {name: unused}\n    spec: {replicas: 3}\n",
			want: `"replicas":3`,
		},
		"the last patch wins": {
			patches: "{kind: Deployment, metadata: {name: op}, spec: {replicas: 2}}\n---\n" +
				"{kind: Deployment, metadata: {name: op}, spec: {replicas: 4}}",
			want: `"replicas":4`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := patched(t, c.patches)
			expect.NoError(t, err)
			o := result.Release.Objects[c.object]
			expect.Equal(t, result.Patched, []kube.ID{kube.IDOf(o)})
			if got, _ := json.Marshal(o.Object); !strings.Contains(string(got), c.want) {
				t.Errorf("%s lacks %s", got, c.want)
			}
		})
	}
}

func TestBadPatches(t *testing.T) {
	t.Parallel()
	for patches, want := range map[string]string{
		"# nothing":                       "p.yaml: holds no patch",
		"text":                            "not a patch",
		"spec: {replicas: 2}":             "does not say what it is for",
		"[{op: remove, path: /spec}]":     "does not say what it is for",
		"{target: {label: a}, patch: {}}": `unknown field "label"`,
		"{kind: Deployment, metadata: {name: op}, $patch: delete}":                            "skip the object",
		"{target: {kind: Secret}, patch: [{op: add, value: hunter2}]}":                        "not a JSON patch",
		"{target: {kind: Deployment}, patch: [{op: remove, path: /spec/a}]}":                  "patch 1 does not fit Deployment/ops/op",
		"{target: {kind: Deployment}, patch: [{op: add, path: /metadata/name, value: b}]}":    "may not rename",
		"{kind: Secret, metadata: {name: token}, data: {$patch: hunter2, password: hunter2}}": "does not fit Secret/token",
	} {
		_, err := patched(t, patches)
		expect.Error(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v quotes a Secret", err)
		}
	}
}

func TestSkipsAndWhatMatchesNothing(t *testing.T) {
	t.Parallel()
	var o overlay.Overlay
	for _, text := range []string{"servicemonitor.monitoring.coreos.com/*", "Deployment/other/op", "Secret.example.com/token"} {
		target, err := overlay.ParseTarget(text)
		expect.NoError(t, err)
		expect.Equal(t, target.String(), text)
		o.Skip = append(o.Skip, target)
	}
	o.Patches = []overlay.Patch{{Target: overlay.Target{Kind: "Service", Name: "op"}, Body: []byte("{}")}}
	result, err := o.Apply(release(t))
	expect.NoError(t, err)
	expect.Equal(t, len(result.Release.Objects), 2)
	expect.Equal(t, result.Skipped, []kube.ID{{Group: "monitoring.coreos.com", Kind: "ServiceMonitor", Name: "op"}})
	expect.Equal(t, result.UnmatchedSkips, o.Skip[1:])
	expect.Equal(t, result.UnmatchedPatches, []overlay.Target{o.Patches[0].Target})

	expect.Equal(t, overlay.Overlay{Skip: []overlay.Target{}}.Or(o).Equal(overlay.Overlay{Patches: o.Patches}), true)
	for _, text := range []string{"Secret", "Secret/", "a/b/c/d", "Secret/a,Secret/b"} {
		_, err := overlay.ParseTarget(text)
		expect.Error(t, err, "write KIND/NAME")
	}
}
