package migration_test

import (
	"errors"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/migrationtest"
)

func TestBeforeAndAfterFiles(t *testing.T) {
	text, err := os.ReadFile("testdata/widget/rules.yaml")
	if err != nil {
		t.Fatal(err)
	}
	set, err := migration.Parse("rules.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	migrationtest.Run(t, set, "testdata/widget")
}

func TestStepsRunInOrderWithinTheRange(t *testing.T) {
	var ran []string
	rules := &migration.Rules{}
	for _, s := range [][2]string{{"1.10.0", "c"}, {"1.2.0", "a"}, {"1.2.0", "b"}, {"1.0.0", "too early"}, {"1.10.1", "too late"}} {
		rules.Steps = append(rules.Steps, migration.Step{Version: s[0], Run: func(*migration.Draft) error { ran = append(ran, s[1]); return nil }})
	}
	result := migrate(t, rules, instance(t, rules, ""), "v1.0", "1.10.0", migration.Merge)
	equal(t, "steps", []string{"a", "b", "c"}, ran)
	equal(t, "annotations", map[string]string{migration.VersionAnnotation: "1.10.0"}, result.Object.GetAnnotations())
}

func TestAFailedStepChangesNothingAndSaysWhy(t *testing.T) {
	for want, run := range map[string]func(*migration.Draft) error{
		"step 2.0.0 (odd): no": func(d *migration.Draft) error { delete(d.Object, "spec"); return errors.New("no") },
		"panic: oops":          func(*migration.Draft) error { panic("oops") },
		"name or owner":        func(d *migration.Draft) error { d.SetName("other"); return nil },
	} {
		rules := &migration.Rules{Steps: []migration.Step{{Version: "2.0.0", Name: "odd", Run: run}}}
		o := instance(t, rules, "a: 1")
		_, err := rules.Migrate(o, "1.0.0", "2.0.0", migration.Merge)
		wantError(t, err, want)
		equal(t, "the instance", instance(t, rules, "a: 1"), o)
	}
}

func TestMigrateRefuses(t *testing.T) {
	rules := parse(t, "")
	o := instance(t, rules, "")
	_, err := rules.Migrate(o, "2.0.0", "1.0.0", migration.Merge)
	wantError(t, err, "cannot migrate back")
	_, err = rules.Migrate(o, "1.0.0", "latest", migration.Merge)
	wantError(t, err, `"latest" is not a version`)
	_, err = rules.Migrate(o, "1.0.0", "2.0.0", migration.None)
	wantError(t, err, "use Merge or Override")
	_, err = builtIn(t, "jaeger").Migrate(o, "1.0.0", "2.0.0", migration.Merge)
	wantError(t, err, "the rules are for Jaeger.jaegertracing.io")
	wantError(t, (&migration.Rules{Steps: []migration.Step{{Version: "1"}}}).Validate(), "no Run function")
}

func TestAGoStepMayUseGoTypes(t *testing.T) {
	rules := &migration.Rules{Steps: []migration.Step{{Version: "2.0.0", Run: func(d *migration.Draft) error {
		d.Object["spec"] = map[string][]int{"ports": {80}}
		return nil
	}}}}
	result := migrate(t, rules, instance(t, rules, "port: 80"), "1.0.0", "2.0.0", migration.Merge)
	equal(t, "spec", data(t, "ports: [80]"), result.Object.Object["spec"])
}

func TestDefaults(t *testing.T) {
	rules := parse(t, "defaults: [{path: spec.image, since: {1.0.0: 'w:{version}', 3.0.0: 'new/w:{version}'}}]")
	type hop struct{ edit, from, to string }
	for name, c := range map[string]struct {
		hops          []hop
		strategy      migration.Strategy
		want, warning string
	}{
		"filled in":                          {[]hop{{"", "1.0.0", "v2.0"}}, migration.Merge, "w:2.0.0", ""},
		"follows the operator":               {[]hop{{"", "1.0.0", "1.0.0"}, {"", "1.0.0", "2.0.0"}, {"", "2.0.0", "3.1.0"}}, migration.Merge, "new/w:3.1.0", ""},
		"an old default without a record":    {[]hop{{"w:1.0.0", "1.0.0", "2.0.0"}}, migration.Merge, "w:2.0.0", ""},
		"the user's own":                     {[]hop{{"mine", "1.0.0", "2.0.0"}}, migration.Merge, "mine", "pinned"},
		"edited later":                       {[]hop{{"", "1.0.0", "1.0.0"}, {"mine", "1.0.0", "2.0.0"}}, migration.Merge, "mine", "pinned"},
		"a pin equal to the default":         {[]hop{{"w:1.0.0", "1.0.0", "1.0.0"}, {"", "1.0.0", "2.0.0"}}, migration.Merge, "w:1.0.0", "pinned"},
		"a pin that a later default reaches": {[]hop{{"w:2.0.0", "1.0.0", "2.0.0"}, {"", "2.0.0", "3.0.0"}}, migration.Merge, "w:2.0.0", "pinned"},
		"overridden":                         {[]hop{{"mine", "1.0.0", "2.0.0"}}, migration.Override, "w:2.0.0", ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := migration.Result{Object: instance(t, rules, "")}
			for _, hop := range c.hops {
				if hop.edit != "" {
					result.Object.Object["spec"] = map[string]any{"image": hop.edit}
				}
				result = migrate(t, rules, result.Object, hop.from, hop.to, c.strategy)
			}
			image, _, _ := unstructured.NestedString(result.Object.Object, "spec", "image")
			equal(t, "image", c.want, image)
			wantWarning(t, result.Warnings, c.warning)
		})
	}
}

func TestMovedListsOnlyWhatArrived(t *testing.T) {
	rules := parse(t, `
steps:
  - version: 2.0.0
    do:
      - {move: spec.absent, to: spec.a}
      - {move: spec.dropped, to: spec.taken}
      - {forEach: "spec.ports[*]", as: port, do: [{move: $port.num, to: $port.number}]}`)
	result := migrate(t, rules, instance(t, rules, "dropped: 1, taken: 2, ports: [{}, {num: 80}]"), "1.0.0", "2.0.0", migration.Merge)
	equal(t, "moved", []migration.Move{{From: []string{"spec", "ports", "1", "num"}, To: []string{"spec", "ports", "1", "number"}}}, result.Moved)
}
