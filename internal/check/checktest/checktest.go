// Package checktest builds the CRDs and instances that tests of the checks start from.
package checktest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// Object decodes one YAML document.
func Object(t testing.TB, text string) *kube.Object {
	t.Helper()
	o := &kube.Object{}
	if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return o
}

// Objects decodes one document from each text.
func Objects(t testing.TB, texts ...string) []*kube.Object {
	t.Helper()
	var objects []*kube.Object
	for _, text := range texts {
		objects = append(objects, Object(t, text))
	}
	return objects
}

// Version is one version of the Widget CRD.
type Version struct {
	// Name is v1 if empty.
	Name string
	// Spec is the schema of spec, in YAML flow style and without "type: object".
	Spec string
	// Status is the schema of status, in the same form.
	Status string
	// Storage marks the storage version. It may be left out if the CRD has only one version.
	Storage  bool
	Unserved bool
}

// CRD returns the definition of the namespaced kind Widget in a group.
func CRD(t testing.TB, group string, versions ...Version) *kube.Object {
	t.Helper()
	var list []string
	for _, v := range versions {
		list = append(list, fmt.Sprintf(`{name: %s, served: %t, storage: %t, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}, status: {type: object, %s}}}}}`,
			cmp.Or(v.Name, "v1"), !v.Unserved, v.Storage || len(versions) == 1, v.Spec, v.Status))
	}
	return Object(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s}
spec: {group: %[1]s, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s]}`, group, strings.Join(list, ", ")))
}

// Widget returns an instance in the namespace default. content is its top-level fields, in flow style.
func Widget(t testing.TB, apiVersion, name, content string) *kube.Object {
	t.Helper()
	return Object(t, fmt.Sprintf("{apiVersion: %s, kind: Widget, metadata: {namespace: default, name: %s}, %s}", apiVersion, name, content))
}

// Brief gives each finding as its severity, its ID without the CRD's name, and the names of the Widgets in it.
func Brief(findings []check.Finding) []string {
	var lines []string
	for _, f := range findings {
		var id []string
		for part := range strings.SplitSeq(f.ID, ":") {
			if !strings.HasPrefix(part, "widgets.") {
				id = append(id, part)
			}
		}
		words := []string{string(f.Severity), strings.Join(id, ":")}
		for _, o := range f.Objects {
			if o.Kind == "Widget" {
				words = append(words, o.Name)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}
