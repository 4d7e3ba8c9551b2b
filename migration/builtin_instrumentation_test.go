package migration_test

import (
	"cmp"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/migration"
)

func TestInstrumentationImages(t *testing.T) {
	set, err := migration.BuiltIn("opentelemetry")
	if err != nil {
		t.Fatal(err)
	}
	rules := set.For(schema.GroupKind{Group: "opentelemetry.io", Kind: "Instrumentation"})
	const upstream = "ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-"
	for _, c := range []struct {
		name, language string
		// filledIn is the image that the operator's annotation records.
		image, filledIn string
		to              string
		strategy        migration.Strategy
		want, warning   string
	}{
		{
			name: "a default follows", language: "python", to: "0.120.0",
			image: upstream + "python:0.44b0", filledIn: upstream + "python:0.44b0", want: upstream + "python:0.51b0",
		},
		{
			name: "a user's choice stays", language: "python", to: "0.120.0",
			image: upstream + "python:0.46b0", filledIn: upstream + "python:0.44b0", want: upstream + "python:0.46b0",
		},
		{
			name: "a pin in a file stays", language: "nodejs", to: "0.120.0",
			image: upstream + "nodejs:0.49.1", want: upstream + "nodejs:0.49.1",
		},
		{
			name: "the default of an operator with a mirror stays", language: "nodejs", to: "0.120.0",
			image: "mirror.example/nodejs:0.49.1", filledIn: "mirror.example/nodejs:0.49.1", want: "mirror.example/nodejs:0.49.1",
		},
		{
			name: "a newer default is not lowered", language: "nodejs", to: "0.120.0",
			image: upstream + "nodejs:0.66.0", filledIn: upstream + "nodejs:0.66.0", want: upstream + "nodejs:0.66.0",
		},
		{name: "an unset image stays unset", language: "java", to: "0.120.0", strategy: migration.Override},
		{
			name: "Override replaces a user's choice", language: "java", to: "0.120.0", strategy: migration.Override,
			image: "example.com/java:1", want: upstream + "java:1.33.6",
		},
		{
			name: "Java stops before 2", language: "java", to: "0.158.0", warning: "stays at 1.33.6",
			image: upstream + "java:1.32.1", filledIn: upstream + "java:1.32.1", want: upstream + "java:1.33.6",
		},
		{
			name: "Java 2 goes on", language: "java", to: "0.158.0",
			image: upstream + "java:2.27.0", filledIn: upstream + "java:2.27.0", want: upstream + "java:2.30.0",
		},
		{
			name: ".NET stops before 1.3", language: "dotnet", to: "0.158.0", warning: "stays at 1.2.0",
			image: upstream + "dotnet:1.2.0", filledIn: upstream + "dotnet:1.2.0", want: upstream + "dotnet:1.2.0",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			annotation := "instrumentation.opentelemetry.io/default-auto-instrumentation-" + c.language + "-image"
			o, strategy := instance(t, rules, c.language+": {image: '"+c.image+"'}"), cmp.Or(c.strategy, migration.Merge)
			o.SetAnnotations(map[string]string{annotation: c.filledIn})
			result := migrate(t, rules, o, "0.98.0", c.to, strategy)
			image, _, _ := unstructured.NestedString(result.Object.Object, "spec", c.language, "image")
			equal(t, "image", c.want, image)
			if c.want != c.image {
				equal(t, "annotation", c.want, result.Object.GetAnnotations()[annotation])
			}
			wantWarning(t, result.Warnings, c.warning)
			equal(t, "a second run", result.Object, migrate(t, rules, result.Object, "0.98.0", c.to, strategy).Object)
		})
	}
}
