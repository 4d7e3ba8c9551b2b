package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// withConfig has a field without a schema, beside which the server forgives no error in an unchanged spec.
const withConfig = withBoth + ", config: {type: object, x-kubernetes-preserve-unknown-fields: true}"

// requiringColor is a version that refuses every write of an instance until the rules have run on it.
func requiringColor() string {
	return replace(knobVersion("v1", withConfig), "spec: {type: object,", "spec: {type: object, required: [color],")
}

func TestRulesRunBeforeStorageIsRewritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1beta1", withConfig)), operator))
	w.applyKnobs(knob("v1beta1", "one", "colour: red, config: {a: b}"))
	p := w.apply(w.file(knobDefinition(requiringColor()), operatorAt("2.0.0"), renameRules))
	w.wantList("steps", dataSteps(p), "save", "define", "migrate", "store", "trim", "define")
	w.wantKnobs("v1", "one map[color:red config:map[a:b]]")
	w.wantField(knobCRD, "{.status.storedVersions}", `["v1"]`)
	w.applyKnobs(knob("v1", "one", "color: green")) // This conflicts unless the moved field went to the script.
}

func TestRulesAndAStorageMigrationThroughTheOldWebhook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	webhook := sandboxtest.NewConversionWebhook(t, func(*unstructured.Unstructured, string) error { return nil })
	w.apply(w.file(withConversion(knobDefinition(knobVersion("v1beta1", withConfig), requiringColor()), webhook), operator))
	w.applyKnobs(knob("v1beta1", "one", "colour: red, config: {a: b}"))
	watched, _ := w.proxied(sandboxtest.Once(writeTo("/deployments/"), sandboxtest.First(webhook.Stop)))
	watched.apply(w.file(knobDefinition(requiringColor()), operatorAt("2.0.0"), renameRules))
	w.wantKnobs("v1", "one map[color:red config:map[a:b]]")
	w.wantField(knobCRD, "{.status.storedVersions}", `["v1"]`)
}
