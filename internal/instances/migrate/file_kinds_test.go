package migrate_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/migration"
)

func TestAnInstrumentationWithoutAVersionFailsNoFile(t *testing.T) {
	path := tempFile(t, `
{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {name: a}, status: {version: 0.121.0}}
---
{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {name: b}}
---
{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {name: c}}`)
	m := migrate.Migration{
		Rules:  must(migration.BuiltIn("opentelemetry")),
		Origin: preview.RulesOrigin{Ref: "opentelemetry"},
		Target: migration.Target{Version: "0.122.0"},
	}
	equal(t, "outcomes", "a:pending b:skipped c:failed", outcomes(must(m.PlanFiles(t.Context(), nil, path))[0].Items))
}

func TestATypedListIsConvertedWithItsItems(t *testing.T) {
	const list = `apiVersion: example.com/v1
kind: WidgetList
items:
- apiVersion: example.com/v1
  kind: Widget
  metadata: {name: a, annotations: {opgrade.dev/version: 1.0.0}}
`
	m := migrate.Migration{Target: migration.Target{Version: "2.0.0"}, Rules: must(migration.Parse("rules.yaml", []byte(`
format: 1
group: example.com
kind: Widget
steps: [{version: 2.0.0, do: [{convert: {version: v2, kind: Gadget}}]}]`)))}
	want := strings.NewReplacer("com/v1", "com/v2", "Widget", "Gadget", "1.0.0", "2.0.0").Replace(list)
	equal(t, "text", want, must(m.PlanFiles(t.Context(), nil, tempFile(t, list)))[0].After)
}
