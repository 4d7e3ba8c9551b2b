package chart

import (
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

func TestParseTemplateOutput(t *testing.T) {
	object := func(name string) string { return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n" }
	from := func(path string) string { return "---\n# Source: " + path + "\n" }
	for name, tc := range map[string]struct {
		text                   string
		templates, crds, hooks []string
	}{
		"plain manifests": {text: object("a")},
		"folders and subcharts named crds": {
			text: "Pulled: example.com/op:1\n" + from("op/charts/crds/crds/a.yaml") + object("a") + "---\n" + object("b") +
				from("op/templates/crds/c.yaml") + object("c") + from("op/charts/crds/templates/d.yaml") + object("d"),
			crds: []string{"a", "b"}, templates: []string{"c", "d"},
		},
		"a file in crds/ with another chart's comments": {
			text: from("op/crds/a.yaml") + from("other/templates/a.yaml") + object("a") +
				from("op/templates/b.yaml") + object("b"),
			crds: []string{"a"}, templates: []string{"b"},
		},
		"a hook": {
			text:  from("op/templates/a.yaml") + object("a, annotations: {helm.sh/hook: test}"),
			hooks: []string{"a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			parts, err := ParseTemplateOutput(manifest.File{Name: "-", Data: []byte(tc.text)})
			named := func(o *kube.Object, name string) bool { return o.GetName() == name }
			if err != nil || !slices.EqualFunc(parts.Templates, tc.templates, named) ||
				!slices.EqualFunc(parts.CRDs, tc.crds, named) || !slices.EqualFunc(parts.Hooks, tc.hooks, named) {
				t.Errorf("got %+v and the error %v", parts, err)
			}
		})
	}
}
