package preview

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

func TestUnite(t *testing.T) {
	const keyed = "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, "
	for name, tc := range map[string]struct{ a, b, want string }{
		"a renamed field is optional and has no default": {
			"type: object, required: [a, keep], properties: {a: {type: string, default: x}, keep: {type: string, default: k}}",
			"type: object, required: [b, keep], properties: {b: {type: string, default: z}, keep: {type: string, default: k}}",
			"type: object, required: [keep], properties: {a: {type: string}, b: {type: string}, keep: {type: string, default: k}}",
		},
		"another type":      {"type: integer", "type: string", "x-kubernetes-preserve-unknown-fields: true, nullable: true"},
		"limits that agree": {"type: string, minLength: 1, enum: [a]", "type: string, minLength: 1, enum: [b]", "type: string, minLength: 1"},
		"a rule about fields that differ": {
			"type: object, x-kubernetes-validations: [{rule: self == oldSelf}], properties: {a: {type: string}}",
			"type: object, x-kubernetes-validations: [{rule: self == oldSelf}], properties: {b: {type: string}}",
			"type: object, properties: {a: {type: string}, b: {type: string}}",
		},
		"a list keeps its key": {
			keyed + "required: [name], properties: {name: {type: string}}}",
			keyed + "required: [name], properties: {name: {type: string}, b: {type: string}}}",
			keyed + "required: [name], properties: {name: {type: string}, b: {type: string}}}",
		},
		"a key that changes type": {
			keyed + "required: [name], properties: {name: {type: integer}}}",
			keyed + "required: [name], properties: {name: {type: string}}}",
			"type: array, items: {type: object, required: [name], properties: {name: {x-kubernetes-preserve-unknown-fields: true, nullable: true}}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			schema := func(text string) map[string]any { return checktest.Object(t, "{"+text+"}").Object }
			for _, got := range []map[string]any{unite(schema(tc.a), schema(tc.b)), unite(schema(tc.b), schema(tc.a))} {
				if diff := cmp.Diff(schema(tc.want), got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestRestore(t *testing.T) {
	under, err := crd.Parse(checktest.Object(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {d: {type: integer, default: 9}}}}}}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	at := func(version int, spec string) *kube.Object {
		return checktest.Object(t, fmt.Sprintf("{apiVersion: example.com/v1, kind: Knob, metadata: {name: k, annotations: {opgrade.dev/version: %d.0.0}}, spec: {%s}}", version, spec))
	}
	first, second := Saved{at(1, "a: 1"), at(2, "b: 1")}, Saved{at(2, "b: 1"), at(3, "c: 1")}
	for name, tc := range map[string]struct {
		saved []Saved
		live  *kube.Object
		want  string
	}{
		"migrated":                {[]Saved{first}, at(2, "b: 1"), `1.0.0 {"a":1}`},
		"never reached":           {[]Saved{first}, at(1, "a: 5"), ""},
		"defaulted since":         {[]Saved{first}, at(2, "b: 1, d: 9"), `1.0.0 {"a":1}`},
		"changed since":           {[]Saved{first}, at(2, "b: 5"), `1.0.0 {"a":1} changed`},
		"migrated on by another":  {[]Saved{first}, at(3, "c: 1"), `1.0.0 {"a":1} changed`},
		"twice":                   {[]Saved{first, second}, at(3, "c: 1"), `1.0.0 {"a":1}`},
		"second never reached":    {[]Saved{first, second}, at(2, "b: 1"), `1.0.0 {"a":1}`},
		"changed between the two": {[]Saved{first, {at(2, "b: 5"), at(3, "c: 5")}}, at(3, "c: 5"), `1.0.0 {"a":1} changed`},
		"saved anew":              {[]Saved{first, {at(1, "a: 5"), at(2, "b: 5")}}, at(2, "b: 5"), `1.0.0 {"a":5}`},
		"saved anew once pruned":  {[]Saved{{at(1, "a: 1, x: 1"), at(2, "b: 1")}, first}, at(2, "b: 1"), `1.0.0 {"a":1,"x":1}`},
		"only stamped":            {[]Saved{{at(1, "a: 1"), at(2, "a: 1")}}, at(2, "a: 5"), `1.0.0 {"a":5}`},
		"restored, then changed":  {[]Saved{first, {first.After, first.Before}}, at(1, "a: 5"), ""},
		"restoration cut off":     {[]Saved{first, {first.After, first.Before}}, at(2, "b: 1"), `1.0.0 {"a":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			restored, changed := NewRestoration(tc.saved, []*crd.Definition{under}).Restore(tc.live, under)
			if restored != nil {
				spec, _ := json.Marshal(restored.Object["spec"])
				got = versionOf(restored) + " " + string(spec)
			}
			if changed {
				got += " changed"
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestIdentities(t *testing.T) {
	for container, want := range map[string][]string{
		"name: c": {"ops.manager"},
		"env: [{name: OPERATOR_NAME, value: widget}]":                                        {"ops.widget"},
		"envFrom: [{configMapRef: {name: settings}}]":                                        {"ops.mapped"},
		"env: [{name: OPERATOR_NAME, value: widget}, {name: POD_NAMESPACE, value: another}]": {"another.widget"},
		"args: [--identity=ops.given, --image=example.com/x]":                                {"ops.given", "ops.manager"},
	} {
		got := identities([]*kube.Object{
			checktest.Object(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: manager, namespace: ops}, spec: {template: {spec: {containers: [{"+container+"}]}}}}"),
			checktest.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ops}, data: {OPERATOR_NAME: mapped}}"),
		})
		if !cmp.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", container, got, want)
		}
	}
}
