package migration_test

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/migration"
)

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		name, rules string
		// want is the apiVersion and kind of the migrated instance in a file.
		want string
		// refusedLive is true if the conversion is for files only.
		refusedLive bool
	}{
		{name: "version", rules: "{convert: {version: v2}}", want: "example.com/v2 Widget"},
		{name: "group", rules: "{convert: {group: example.org}}", want: "example.org/v1 Widget", refusedLive: true},
		{name: "kind", rules: "{convert: {kind: Gadget}}", want: "example.com/v1 Gadget", refusedLive: true},
		{name: "own group and kind", rules: "{convert: {group: example.com, kind: Widget, version: v2}}", want: "example.com/v2 Widget"},
		{name: "false condition", rules: "{convert: {kind: Gadget}, when: has(spec.other)}", want: "example.com/v1 Widget"},
		{
			name:  "later rules see the new version",
			rules: `{convert: {version: v2}}, {convert: {version: v3}, when: "self.apiVersion == 'example.com/v2'"}`,
			want:  "example.com/v3 Widget",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			rules := parse(t, "steps: [{version: 2.0.0, do: ["+c.rules+", {move: spec.a, to: spec.b}]}]")
			o := instance(t, rules, "a: 1")
			inFile := migrate(t, rules, o, "1.0.0", "2.0.0", migration.Merge).Object
			equal(t, "type", c.want, inFile.GetAPIVersion()+" "+inFile.GetKind())
			equal(t, "spec", data(t, "{b: 1}"), structuredSpec(t, inFile))

			live, err := rules.MigrateLive(o, "1.0.0", "2.0.0", migration.Merge)
			equal(t, "refused on a cluster", c.refusedLive, errors.Is(err, migration.ErrNewKind))
			if !c.refusedLive {
				equal(t, "live apiVersion", "example.com/v1", live.Object.GetAPIVersion())
				equal(t, "live spec", data(t, "{b: 1}"), structuredSpec(t, live.Object))
			}
		})
	}
}

func TestConvertMistakes(t *testing.T) {
	for rule, want := range map[string]string{
		"convert: {}":                        "needs a group, a version or a kind",
		"convert: v2":                        "expected a map",
		"convert: {apiVersion: v2}":          `unknown key "apiVersion"`,
		"convert: {version: example.com/v2}": "without the group",
		"convert: {group: example.com/v2}":   "is not an API group",
		"{set: apiVersion, value: v2}":       "use convert",
	} {
		_, err := migration.Parse("rules.yaml", []byte(header+"steps:\n- version: 2.0.0\n  do:\n  - "+rule))
		wantError(t, err, want)
	}
}

func TestAConvertedInstanceGetsTheLaterStepsOfItsNewKind(t *testing.T) {
	set, err := migration.Parse("rules.yaml", []byte(header+`
steps: [{version: 2.0.0, do: [{convert: {group: example.org}}]}]
---
format: 1
group: example.org
kind: Widget
steps:
  - {version: 2.0.0, do: [{set: spec.early, value: true}]}
  - {version: 3.0.0, do: [{set: spec.late, value: true}, {convert: {group: example.com}}]}
`))
	if err != nil {
		t.Fatal(err)
	}
	result, err := set.Migrate(instance(t, set[0], ""), "1.0.0", "3.0.0", migration.Merge)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "spec", data(t, "{late: true}"), structuredSpec(t, result.Object))
	equal(t, "steps", 2, len(result.Steps))
	equal(t, "new kinds", []schema.GroupKind{{Group: "example.org", Kind: "Widget"}}, set[0].NewKinds("2.0.0"))
	equal(t, "new kinds before the step", 0, len(set[0].NewKinds("1.9.0")))
}

func TestConvertKeepsTheGroupAndKindOfADraftThatWasBuiltByHand(t *testing.T) {
	d := &migration.Draft{Unstructured: instance(t, parse(t, "steps: []"), "a: 1")}
	d.Convert(migration.Conversion{Version: "v2"})
	equal(t, "type", "example.com/v2 Widget", d.GetAPIVersion()+" "+d.GetKind())
}
