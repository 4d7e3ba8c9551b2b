package migration_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/migration"
)

func widget(spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1",
		"kind":       "Widget",
		"spec":       spec,
		"status":     map[string]any{"version": "1.0.0"},
	}}
}

func Example() {
	set, err := migration.Parse("rules.yaml", []byte(`
format: 1
group: example.com
kind: Widget
steps:
  - version: 2.0.0
    name: rename colour to color
    do:
      - move: spec.colour
        to: spec.color
`))
	if err != nil {
		log.Fatal(err)
	}
	o := widget(map[string]any{"colour": "red"})

	if d := migration.Decide(o, migration.Target{Version: "2.0.0"}); d.Verdict == migration.Due {
		result, err := set.For(o.GroupVersionKind().GroupKind()).Migrate(o, d.Version, "2.0.0", d.Strategy)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Steps, result.Object.Object["spec"], result.Object.GetAnnotations())
	}
	// Output: [2.0.0 (rename colour to color)] map[color:red] map[opgrade.dev/version:2.0.0]
}

func ExampleDecide() {
	d := migration.Decide(widget(map[string]any{"upgradeStrategy": "none"}), migration.Target{Version: "2.0.0"})
	fmt.Println(d.Verdict, "at", d.Version, "because", d.Message)
	// Output: left-behind at 1.0.0 because its upgrade strategy is None
}

func ExampleRules_Migrate() {
	rules := migration.Rules{
		Steps: []migration.Step{{Version: "2.0.0", Name: "drop the legacy switch", Run: func(d *migration.Draft) error {
			unstructured.RemoveNestedField(d.Object, "spec", "legacy")
			return nil
		}}},
		Defaults: []migration.Default{{Path: "spec.image", Value: func(version string) any { return "widget:" + version }}},
	}
	for _, image := range []string{"widget:1.0.0", "mine:7"} {
		result, err := rules.Migrate(widget(map[string]any{"legacy": true, "image": image}), "1.0.0", "2.0.0", migration.Merge)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Object.Object["spec"], len(result.Warnings), "warnings")
	}
	// Output:
	// map[image:widget:2.0.0] 0 warnings
	// map[image:mine:7] 1 warnings
}

func ExampleEditYAML() {
	text, err := migration.EditYAML("workers: 4 # one per core\nlevel:   debug\n", func(config map[string]any) error {
		config["threads"] = config["workers"]
		delete(config, "workers")
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
	// Output:
	// threads: 4 # one per core
	// level:   debug
}
