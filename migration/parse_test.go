package migration_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/migration"
)

func TestParseNamesTheLineOfAMistake(t *testing.T) {
	rule := func(text string) string { return header + "steps:\n- version: 1.0.0\n  do:\n  - " + text }
	for text, want := range map[string]string{
		"":                                       "has no rules",
		"apiVersion: v1\nkind: Pod":              ":1: this is not a rule file",
		"format: 2":                              `:1: format "2" is unknown`,
		"format: 1\nkind: Widget":                ":1: group is missing",
		"format: 1\ngroup: a.io/v1\nkind: W":     `:2: "a.io/v1" is not an API group`,
		"format: 1\ngroup: a.io\nkind: W.a.io":   `:3: "W.a.io" is not a kind`,
		header + "step: []":                      `:4: unknown key "step"`,
		header + "kind: Gadget":                  ":4: kind appears twice",
		header + "---\n" + header:                ":5: Widget.example.com already has rules",
		header + "steps: [{version: x}]":         `:4: "x" is not a version`,
		header + "embedded: {spec.a: toml}":      ":4: an embedded field holds yaml or flags",
		header + "defaults: [{path: spec.a}]":    ":4: a default needs since",
		header + "images: [spec.*.image]":        ":4: path",
		rule("rename: spec.a"):                   ":7: a rule needs one of",
		rule("move: spec.a"):                     ":7: to is missing",
		rule("set: spec.a"):                      ":7: set needs either value or expr",
		rule("{set: spec.a, remove: spec.b}"):    `:7: unknown key "remove"`,
		rule("{set: spec.*, value: 1}"):          ":7: set and move take one field",
		rule("set: spec.a\n    expr: 1 +"):       ":8: Syntax error",
		rule("{set: spec.a, expr: sepc.b}"):      ":7: undeclared reference to 'sepc'",
		rule("{remove: spec.a, when: '1'}"):      ":7: the expression gives int, not bool",
		rule("remove: spec..a"):                  ":7: path",
		rule("remove: spec[a"):                   "never closed",
		rule("remove: $x.a"):                     ":7: no forEach around this rule says as: x",
		rule("remove: metadata.name"):            ":7: metadata.name cannot be changed",
		rule("remove: status.a"):                 "cannot be changed",
		rule("{forEach: spec.*, as: spec}"):      "not in use",
		rule("{check: 'true'}"):                  ":7: message is missing",
		rule("{move: a, to: b, onConflict: no}"): "onConflict is one of",
		aliasBomb():                              "once its aliases are expanded",
		strings.Repeat("#", 2<<20):               "at most 1 MiB",
	} {
		_, err := migration.Parse("rules.yaml", []byte(text))
		wantError(t, err, want)
		wantError(t, err, "rules.yaml")
	}
}

func TestParseRefusesTooManyRules(t *testing.T) {
	text := "steps: [{version: 1.0.0, do: [&r {remove: [" + strings.Repeat("a, ", 200) + "]}" + strings.Repeat(", *r", 100) + "]}]"
	_, err := migration.Parse("rules.yaml", []byte(header+text))
	wantError(t, err, "more than 20000")
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	clean := header + "steps:\n- version: 1.20\n  do: [{remove: spec.a}]\n---\n---\nformat: '1'\ngroup: example.com\nkind: Gadget\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		set, err := migration.Parse("rules.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "version", "1.20", set.For(schema.GroupKind{Group: "example.com", Kind: "Widget"}).Steps[0].Version)
		if set.For(schema.GroupKind{Group: "example.com", Kind: "Gadget"}) != set[1] || set.For(schema.GroupKind{Kind: "Widget"}) != nil {
			t.Error("For does not go by group and kind")
		}
	}
}

func TestTheManualsRuleFilesParse(t *testing.T) {
	manual, err := os.ReadFile("../docs/migrations.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(manual), "```yaml")[1:]
	equal(t, "has examples", true, len(blocks) > 0)
	for _, block := range blocks {
		text, _, _ := strings.Cut(block, "```")
		if _, err := migration.Parse("migrations.md", []byte(text)); err != nil {
			t.Error(err)
		}
	}
}

// FuzzParse looks for rules that panic when they are read or run, or that change the original.
func FuzzParse(f *testing.F) {
	widget, err := os.ReadFile("testdata/widget/rules.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(widget))
	for _, rule := range []string{
		"{forEach: [spec.*, spec.l.*], as: x, when: 'true', do: [{move: $x, to: 'spec.config[xKey]', expr: '[value]'}]}",
		"{set: 'spec.flags[\"a.b\"]', value: {a: 1}}, {remove: ['spec.l[0]', spec.config.*]}",
	} {
		f.Add(header + embedded + "steps: [{version: 2, do: [" + rule + "]}]")
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := migration.Parse("rules.yaml", []byte(text))
		if err != nil {
			return
		}
		const spec = `colour: red, l: [1, {a: 2}], config: "a: 1 # one", flags: {a: {b: 1}}`
		o := instance(t, set[0], spec)
		if _, err := set[0].Migrate(o, "0.0.0", "99.0.0", migration.Merge); err != nil && strings.Contains(err.Error(), "panic: runtime") {
			t.Error(err)
		}
		equal(t, "the original", instance(t, set[0], spec), o)
	})
}
