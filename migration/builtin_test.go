package migration_test

import (
	"cmp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/migration"
)

// stepCase holds a spec's content before and after the steps of one version. An empty after means no change.
type stepCase struct {
	version, name, before, after, warning, err string
	strategy                                   migration.Strategy
}

// testSteps runs each case twice over, and also with spec.config as a string. Every step must have a case.
func testSteps(t *testing.T, rules *migration.Rules, cases []stepCase) {
	for _, step := range rules.Steps {
		if !slices.ContainsFunc(cases, func(c stepCase) bool { return c.version == step.Version }) {
			t.Errorf("step %s has no test", step)
		}
	}
	for _, c := range cases {
		t.Run(c.version+" "+c.name, func(t *testing.T) {
			for _, o := range spellings(instance(t, rules, c.before)) {
				from, strategy := c.version+"-0", cmp.Or(c.strategy, migration.Merge)
				if c.err != "" {
					_, err := rules.Migrate(o, from, c.version, strategy)
					wantError(t, err, c.err)
					continue
				}
				result := migrate(t, rules, o, from, c.version, strategy)
				equal(t, "spec", data(t, "{"+cmp.Or(c.after, c.before)+"}"), structuredSpec(t, result.Object))
				wantWarning(t, result.Warnings, c.warning)
				equal(t, "a second run", result.Object, migrate(t, rules, result.Object, from, c.version, strategy).Object)
			}
		})
	}
}

// spellings returns o and, if it has a spec.config, a copy in which that is a block of YAML.
func spellings(o *unstructured.Unstructured) []*unstructured.Unstructured {
	config, found, _ := unstructured.NestedMap(o.Object, "spec", "config")
	if !found {
		return []*unstructured.Unstructured{o}
	}
	text, _ := yaml.Marshal(config)
	embedded := o.DeepCopy()
	_ = unstructured.SetNestedField(embedded.Object, string(text), "spec", "config")
	return []*unstructured.Unstructured{o, embedded}
}

func structuredSpec(t *testing.T, o *unstructured.Unstructured) map[string]any {
	spec, _, _ := unstructured.NestedMap(o.Object, "spec")
	if text, isText := spec["config"].(string); isText {
		spec["config"] = data(t, text)
	}
	return spec
}

// testChain takes a spec through the steps one version at a time, and jumps to the end from each.
func testChain(t *testing.T, rules *migration.Rules, oldest, newest string) {
	const last = "99.0.0"
	for _, o := range spellings(instance(t, rules, oldest)) {
		version := "0.0.0"
		for _, step := range rules.Steps {
			jumped := migrate(t, rules, o, version, last, migration.Merge).Object
			equal(t, "from "+version, data(t, "{"+newest+"}"), structuredSpec(t, jumped))
			o, version = migrate(t, rules, o, version, step.Version, migration.Merge).Object, step.Version
		}
		equal(t, "step by step", data(t, "{"+newest+"}"), structuredSpec(t, o))
		replayed := migrate(t, rules, o, "0.0.0", last, migration.Merge).Object
		equal(t, "replayed", data(t, "{"+newest+"}"), structuredSpec(t, replayed))
	}
}

func TestBuiltInNames(t *testing.T) {
	for _, name := range migration.BuiltInNames() {
		if err := builtIn(t, name).Validate(); err != nil {
			t.Error(err)
		}
	}
	_, err := migration.BuiltIn("../rules")
	wantError(t, err, "only jaeger and opentelemetry")
}

// The OpenTelemetry operator migrates through Go types, and loses what they do not know.
func TestO6NoFieldIsLostInATypedRoundTrip(t *testing.T) {
	rules := builtIn(t, "opentelemetry")
	const others = "dnsPolicy: Default, hostAliases: [{ip: 10.0.0.1}], readinessProbe: {periodSeconds: 3}, future: 9007199254740993"
	const telemetry = "logs: {level: debug}, traces: {propagators: [b3]}"
	o := instance(t, rules, others+", config: {service: {telemetry: {"+telemetry+", metrics: {address: ':1'}}}}")
	got := structuredSpec(t, migrate(t, rules, o, "0.1.0", "0.130.0", migration.Merge).Object)
	want := others + ", config: {service: {telemetry: {" + telemetry + ", metrics: {readers: [" + reader("''", "1") + "]}}}}"
	equal(t, "spec", data(t, "{"+want+"}"), got)

	_, err := rules.Migrate(instance(t, rules, "config: 'receivers: ['"), "0.1.0", "0.130.0", migration.Merge)
	wantError(t, err, "spec.config")
}
