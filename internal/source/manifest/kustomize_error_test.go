package manifest

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestKustomizeErrorsQuoteNoSecret(t *testing.T) {
	const (
		secret      = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: hunter2}}"
		jsonPatch   = `[{"op": "replace", "path": "/stringData/a", "value": "hunter2"}]`
		mergePatch  = "{apiVersion: v1, kind: Secret, metadata: {name: other}, stringData: {a: hunter2}}"
		withSecret  = "resources: [secret.yaml]\n"
		fromEnv     = "secretGenerator: [{name: db, envs: [file]}]\nconfigMapGenerator: [{name: c, literals: [u=x]}]\n"
		replacement = "replacements: [{source: {kind: Secret, fieldPath: data.a, " +
			"options: {delimiter: ':', index: 1}}, " +
			"targets: [{select: {kind: ConfigMap}, fieldPaths: [data.u]}]}]"
	)
	for name, c := range map[string]struct{ kustomization, file, want string }{
		"patch without a target": {
			kustomization: withSecret + "patches: [{patch: '" + jsonPatch + "'}]", want: "must specify a target",
		},
		"patch with bad indentation": {
			kustomization: withSecret + "patches:\n- patch: |\n    - op: add\n     path: /a\n      value: hunter2",
			want:          "kustomization.yaml#patch",
		},
		"patch of neither kind": {
			kustomization: withSecret + "patches: [{patch: 'a: hunter2'}]", want: "unable to parse",
		},
		"patch and path": {
			kustomization: withSecret + "patches: [{path: file, patch: '" + jsonPatch + "'}]", want: "at the same time",
		},
		"patch that matches nothing": {
			kustomization: withSecret + "patches: [{patch: '" + mergePatch + "'}]", want: "no resource matches",
		},
		"older JSON patch": {
			kustomization: withSecret + "patchesJson6902: [{target: {kind: Secret, name: db}, path: file}]",
			file:          "[{value: hunter2", want: "decoding",
		},
		"older merge patch": {
			kustomization: withSecret + "patchesStrategicMerge: ['{stringData: {a: hunter2}}']", want: "whole object",
		},
		"patch with a tag": {
			kustomization: withSecret + "patches: [{path: file}]", file: "a: !!int hunter2", want: "unable to parse",
		},
		"index out of bounds": {
			kustomization: fromEnv + replacement,
			file:          "a=hunter2", want: "out of bounds",
		},
		"value of a generator's file elsewhere": {
			kustomization: fromEnv + "replicas: [{name: hunter2, count: 1}]", file: "a=hunter2",
			want: "with name (hidden)",
		},
		"value of a Secret elsewhere": {
			kustomization: withSecret + "replicas: [{name: aHVudGVyMg==, count: 1}]", want: "with name (hidden)",
		},
		"literal outside its list": {kustomization: "secretGenerator: [{name: db, a=hunter2}]", want: "unknown field"},
		"literal without a value": {
			kustomization: "secretGenerator: [{name: db, literals: [a=hunter2, b]}]", want: "KEY=VALUE",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, map[string]string{
				"kustomization.yaml": c.kustomization, "secret.yaml": secret, "file": c.file,
			})
			_, err := Reader{}.Objects(t.Context(), dir)
			wantError(t, err, c.want)
			if strings.Contains(fmt.Sprint(err), "aHVudGVy") {
				t.Errorf("the error %q has the value in base64", err)
			}
		})
	}
}

func TestKustomizeLogQuotesNoValue(t *testing.T) {
	var out strings.Builder
	logger := log.New(KustomizeLog(&out), "", 0)
	logger.Print("bad replacement type=map val=map[a:hunter2]")
	logger.Print("vars that were never replaced: A")
	expect.Equal(t, out.String(), "bad replacement type=map val (hidden)\nvars that were never replaced: A\n")
}
