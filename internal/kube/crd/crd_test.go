package crd_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

func withField(t *testing.T, schema string) *kube.Object {
	t.Helper()
	return checktest.CRD(t, "example.com", checktest.Version{Spec: "properties: {f: {" + schema + "}}"})
}

func TestSummaryOfOneField(t *testing.T) {
	t.Parallel()
	const (
		text, number = "type: string, ", "type: integer, "
		list         = "type: array, items: {type: string}, "
		object       = "type: object, properties: {a: {type: string}}, "
		embedded     = "type: object, x-kubernetes-embedded-resource: true, "
		open         = "x-kubernetes-preserve-unknown-fields: true, "
	)
	for _, test := range []struct{ before, after, want string }{
		{text + "description: a", text + "description: b", ""},
		{text + "enum: [a]", text + "enum: [a, b]", ""},
		{text + "pattern: a, maxLength: 1", text + "maxLength: 2, minLength: 0", ""},
		{number + "format: int32", "type: number", ""},
		{number, "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]", ""},
		{object + "required: [a]", "type: object, " + open, ""},
		{object, "type: object, additionalProperties: {type: string}", ""},
		{list + "x-kubernetes-list-type: set", list + "x-kubernetes-list-type: atomic", ""},
		{text + "x-kubernetes-validations: [{rule: 'true', message: a}]", text + "x-kubernetes-validations: [{rule: 'true', message: b}]", ""},
		{number + "multipleOf: 4", number + "multipleOf: 2", ""},
		{text, text + "format: password", ""},
		{text + "anyOf: [{pattern: a}]", text + "anyOf: [{pattern: b}, {pattern: a}]", ""},
		{text + "allOf: [{pattern: a}, {pattern: b}]", text + "allOf: [{pattern: b}]", ""},
		{embedded + "properties: {kind: {type: string}}", embedded + "properties: {metadata: {type: object}}", ""},
		{embedded, embedded + "properties: {kind: {type: string, enum: [Pod]}}", `spec.f.kind now allows only "Pod"`},
		{number + "multipleOf: 2", number + "multipleOf: 4", "spec.f must now be a multiple of 4"},
		{text + "anyOf: [{pattern: b}, {pattern: a}]", text + "anyOf: [{pattern: a}]", "spec.f has a new or changed allOf, anyOf, oneOf or not"},
		{text, text + "anyOf: [{pattern: a}]", "spec.f has a new or changed allOf, anyOf, oneOf or not"},
		{text, number, "spec.f changes from string to integer"},
		{text, text + "enum: [a]", `spec.f now allows only "a"`},
		{text + "enum: [a, b]", text + "enum: [a, c]", `spec.f no longer allows "b"`},
		{text + "pattern: a", text + "pattern: b", "spec.f must now match b"},
		{text, text + "format: date", "spec.f must now have the format date"},
		{number + "maximum: 3", number + "maximum: 3, exclusiveMaximum: true", "spec.f must now be below 3"},
		{number, number + "minimum: 0", "spec.f must now be at least 0"},
		{number + "default: 1", number + "default: 2", "spec.f defaults to 2 instead of 1"},
		{list, list + "minItems: 1", "spec.f now has minItems 1"},
		{list, list + "x-kubernetes-list-type: set", "spec.f may no longer hold duplicates"},
		{list, "type: array, items: {type: boolean}", "spec.f[] changes from string to boolean"},
		{text, text + "x-kubernetes-validations: [{rule: self == oldSelf}]", "spec.f has the new rule self == oldSelf"},
		{object, object + "required: [a]", "spec.f.a is now required"},
		{object, "type: object", "spec.f.a is removed"},
		{"type: object", object, "spec.f.a is added"},
		{object + open, object, "spec.f no longer keeps unknown fields"},
		{"type: object, " + open, object + open, "spec.f.a was free-form and now has a schema"},
	} {
		got, err := crd.Summary(withField(t, test.before), withField(t, test.after))
		if err != nil || fmt.Sprint(got) != "["+test.want+"]" {
			t.Errorf("{%s} to {%s}: got %q, %v; want %q", test.before, test.after, got, err, test.want)
		}
	}
}

func TestSummaryLeadsWithWhatBreaks(t *testing.T) {
	t.Parallel()
	before := checktest.CRD(t, "example.com", checktest.Version{Name: "v1beta1", Spec: "properties: {z: {type: string}}"})
	after := checktest.CRD(t, "example.com", checktest.Version{Spec: "properties: {a: &s {type: string}, b: *s, c: *s}"})
	want := []string{
		"version v1beta1 is removed", "version v1 is now served", "storage moves from v1beta1 to v1", "spec.z is removed",
		"spec.a is added", "spec.b is added", "spec.c is added",
	}
	got, err := crd.Summary(before, after)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	definition, err := crd.Parse(withField(t, `type: object, additionalProperties: {type: array, items: {type: object, required: [port],
      x-kubernetes-validations: [{rule: self.port != 22, message: no SSH}], properties: {port: {type: integer, format: int32}, name: {type: string}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ version, content, field, want string }{
		{"v1", "spec: {f: {a: [{port: 1, name: null}]}}", "", ""},
		{"v1", "spec: {g: 1}", "spec.g", "spec.g: unknown field"},
		{"v1", "spec: {f: {a: [], a.b: [{}]}}", "spec.f.*[].port", "spec.f.a.b[0].port: required value"},
		{"v1", "spec: {f: {'a[0]': [{port: 1}, {port: 22}]}}", "spec.f.*[]", "spec.f.a[0][1]: no SSH"},
		{"v1", "spec: {f: {a: [{port: 9999999999}]}}", "spec.f.*[].port", "spec.f.a[0].port: must be of type integer with format int32"},
		{"v2", "spec: {}", "apiVersion", "apiVersion: widgets.example.com does not serve version v2"},
	} {
		got := definition.Refusals(t.Context(), checktest.Widget(t, "example.com/"+test.version, "a", test.content))
		if fmt.Sprint(got) != "["+test.want+"]" || len(got) > 0 && got[0].Path.Field() != test.field {
			t.Errorf("%s: got %q, want %q at %s", test.content, got, test.want, test.field)
		}
	}
}
