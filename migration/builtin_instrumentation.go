package migration

import (
	"bytes"
	_ "embed"
	"encoding/csv"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// instrumentationTags has a row for each release of the OpenTelemetry operator that changes a default image, and a
// column of image tags for each language. The tags are those of the versions.txt in each release.
//
//go:embed builtin/instrumentation.csv
var instrumentationTags []byte

// instrumentationImage is the image that an Instrumentation injects for one language.
type instrumentationImage struct {
	// language is the name in the table's heading and in the operator's annotation.
	language string
	// field is the language's key in the spec.
	field      string
	repository string
	// breaking is the first default tag that renames the HTTP attributes. The operator moves no image past it.
	breaking string
}

func instrumentationImages() []instrumentationImage {
	const shared = "ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-"
	return []instrumentationImage{
		{language: "java", field: "java", repository: shared + "java", breaking: "2.27.0"},
		{language: "nodejs", field: "nodejs", repository: shared + "nodejs"},
		{language: "python", field: "python", repository: shared + "python"},
		{language: "dotnet", field: "dotnet", repository: shared + "dotnet", breaking: "1.15.0"},
		{language: "go", field: "go", repository: "ghcr.io/open-telemetry/opentelemetry-go-instrumentation/autoinstrumentation-go"},
		{language: "apache-httpd", field: "apacheHttpd", repository: shared + "apache-httpd"},
		{language: "nginx", field: "nginx", repository: shared + "apache-httpd"},
	}
}

// instrumentationRules returns a step for each row of the table. Defaults would not do, because they fill in unset
// fields, and an image in a file would then no longer follow the operator.
func instrumentationRules() (*Rules, error) {
	table, err := csv.NewReader(bytes.NewReader(instrumentationTags)).ReadAll()
	if err != nil {
		return nil, err
	}
	heading, rows := table[0], table[1:]
	tags := map[string][]string{}
	for _, row := range rows {
		for column, language := range heading {
			tags[language] = append(tags[language], row[column])
		}
	}
	rules := &Rules{Kind: schema.GroupKind{Group: "opentelemetry.io", Kind: "Instrumentation"}}
	for release, row := range rows {
		rules.Steps = append(rules.Steps, Step{Version: row[0], Name: "update the default images", Run: func(d *Draft) error {
			for _, image := range instrumentationImages() {
				image.update(d, tags[image.language], release)
			}
			return nil
		}})
	}
	return rules, nil
}

// update moves the image to the default of one release, which is an index into the language's tags.
func (i instrumentationImage) update(d *Draft, tags []string, release int) {
	// The operator's webhook records in this annotation which image it filled in.
	annotation := "instrumentation.opentelemetry.io/default-auto-instrumentation-" + i.language + "-image"
	current, filledIn := textAt(d.Unstructured, "spec", i.field, "image"), d.GetAnnotations()[annotation]
	since := slices.IndexFunc(tags, func(tag string) bool { return current == i.repository+":"+tag })
	isOldDefault := current == filledIn && since >= 0
	if current == "" || tags[release] == "" || since >= release || d.Strategy == Merge && !isOldDefault {
		return
	}
	if breaking := slices.Index(tags, i.breaking); i.breaking != "" && since >= 0 && since < breaking && breaking <= release {
		d.Warnf("spec.%s.image stays at %s, because later images rename the HTTP attributes of the telemetry; "+
			"set a newer image once your dashboards and alerts are ready for that", i.field, tags[since])
		return
	}
	next := i.repository + ":" + tags[release]
	_ = unstructured.SetNestedField(d.Object, next, "spec", i.field, "image") // The parents exist, as current is set.
	setMetadata(d.Unstructured, "annotations", annotation, next)
}
