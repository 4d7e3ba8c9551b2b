package propose_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/instances/propose"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

const (
	text   = "{type: string}"
	number = "{type: integer}"
	widget = "example.com/v1 Widget"
)

func object(properties string) string { return "{type: object, properties: {" + properties + "}}" }

func list(properties string) string { return "{type: array, items: " + object(properties) + "}" }

func decode(t *testing.T, yaml string) []*kube.Object {
	t.Helper()
	objects, err := manifest.Decode("test", strings.NewReader(yaml))
	expect.NoError(t, err)
	return objects
}

// definition returns a CRD. Its type is written as "example.com/v1 Widget".
func definition(t *testing.T, typ, spec string) []*kube.Object {
	group, rest, _ := strings.Cut(typ, "/")
	version, kind, _ := strings.Cut(rest, " ")
	return decode(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]ss.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]ss}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: %[5]s}}]`,
		group, version, kind, strings.ToLower(kind), object("spec: "+spec)))
}

func instance(t *testing.T, typ, spec string) *kube.Object {
	apiVersion, kind, _ := strings.Cut(typ, " ")
	return decode(t, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: a, annotations: {%s: 2.0.0}}\nspec: {%s}",
		apiVersion, kind, migration.VersionAnnotation, spec))[0]
}

// Each draft is parsed and run on an instance, so the cases show what it does and not how it is worded.
func TestRules(t *testing.T) {
	for _, c := range []struct {
		name string
		// old and next are the schemas of the spec.
		old, next string
		nextType  string
		// before and after are the instance's spec. If the draft must fail it instead, fails is a part of the gap's text.
		before, after, fails string
		gaps                 int
	}{
		{name: "another spelling", old: object("colour: " + text), next: object("color: " + text), before: "colour: red", after: "color: red"},
		{
			name: "into a new object", old: object("caFile: " + text), next: object("tls: " + object("caFile: "+text+", key: "+text)),
			before: "caFile: a", after: "tls: {caFile: a}",
		},
		{
			name: "out of an object", old: object("tls: " + object("caFile: "+text)), next: object("tlsCAFile: " + text),
			before: "tls: {caFile: a}", after: "tlsCAFile: a",
		},
		{
			name: "inside a list", old: object("ports: " + list("proto: "+text)), next: object("ports: " + list("protocol: "+text)),
			before: "ports: [{proto: a}, {}]", after: "ports: [{protocol: a}, {}]",
		},
		{
			name: "the same description", old: object("size: {type: integer, description: How many pods run.}"),
			next:   object("replicas: {type: integer, description: How many pods run.}, port: " + number),
			before: "size: 2", after: "replicas: 2",
		},
		{name: "a key with dots", old: object("log.lvl: " + text), next: object("log.level: " + text), before: "log.lvl: a", after: "log.level: a"},
		{name: "an unrelated field", old: object("debug: " + text), next: object("region: " + text), before: "debug: x", fails: "TODO: spec.debug is removed", gaps: 1},
		{name: "a gap that the instance does not have", old: object("debug: " + text + ", a: " + text), next: object("a: " + text), before: "a: x", after: "a: x", gaps: 1},
		{name: "a similar name of another type", old: object("colour: " + text), next: object("color: " + number), before: "colour: red", fails: "TODO", gaps: 1},
		{
			name: "two candidates", old: object("replicas: " + number), next: object("minReplicas: " + number + ", maxReplicas: " + number),
			before: "replicas: 1", fails: "spec.maxReplicas or spec.minReplicas", gaps: 1,
		},
		{
			name: "a moved object loses a field", old: object("server: " + object("a: "+text+", debug: "+text)),
			next: object("servers: " + object("a: "+text)), before: "server: {debug: x}", fails: "spec.servers.debug is removed", gaps: 1,
		},
		{name: "a new type", old: object("port: " + text), next: object("port: " + number), before: "port: '1'", fails: "changes from string to integer", gaps: 1},
		{
			name: "newly required", old: object("a: " + text), next: "{type: object, required: [a], properties: {a: " + text + "}}",
			before: "a: x", after: "a: x", gaps: 1,
		},
		{
			name: "the opposite", old: object("feedbackDisabled: {type: boolean}"), next: object("feedbackEnabled: {type: boolean}"),
			before: "feedbackDisabled: true", fails: "to spec.feedbackEnabled, with an expr", gaps: 1,
		},
		{
			name: "a negating prefix", old: object("managed: {type: boolean}"), next: object("unmanaged: {type: boolean}"),
			before: "managed: true", fails: "to spec.unmanaged, with an expr", gaps: 1,
		},
		{
			name: "another unit", old: object("syncIntervalSeconds: " + number), next: object("syncIntervalMs: " + number),
			before: "syncIntervalSeconds: 5", fails: "to spec.syncIntervalMs, with an expr", gaps: 1,
		},
		{
			name: "the same unit", old: object("wait_seconds: " + number), next: object("waitSeconds: " + number),
			before: "wait_seconds: 5", after: "waitSeconds: 5",
		},
		{
			name: "a replacement that was there before", old: object("operation: " + text + ", operations: " + text),
			next: object("operations: " + text), before: "operation: a", fails: "perhaps to spec.operations", gaps: 1,
		},
		{
			name: "a destination with a default", old: object("colour: " + text), next: object("color: {type: string, default: grey}"),
			before: "colour: red, color: grey", after: "color: red", gaps: 1,
		},
		{name: "new version", old: object("a: " + text), next: object("a: " + text), nextType: "example.com/v2 Widget", before: "a: x", after: "a: x"},
		{name: "new group", old: object("colour: " + text), next: object("color: " + text), nextType: "example.org/v1 Widget", before: "colour: x", after: "color: x"},
		{name: "new kind", old: object("a: " + text), next: object("a: " + text), nextType: "example.com/v1 IPWidget", before: "a: x", after: "a: x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			nextType := cmp.Or(c.nextType, widget)
			draft, err := propose.Rules(definition(t, widget, c.old), definition(t, nextType, c.next), "2.0.0")
			expect.NoError(t, err)
			file, err := draft.YAML()
			expect.NoError(t, err)
			t.Log(file)
			if marked := strings.Count(file, "# TODO"); draft.Gaps() != c.gaps || marked != c.gaps {
				t.Errorf("the draft has %d gaps and marks %d, want %d", draft.Gaps(), marked, c.gaps)
			}
			rules, err := migration.Parse("draft", []byte(file))
			expect.NoError(t, err)
			result, err := rules.Migrate(instance(t, widget, c.before), "1.0.0", "2.0.0", migration.Merge)
			if c.fails != "" {
				if err == nil || !strings.Contains(err.Error(), "TODO") || !strings.Contains(file, c.fails) {
					t.Errorf("got the error %v, want one from a gap with %q", err, c.fails)
				}
				return
			}
			expect.NoError(t, err)
			if diff := gocmp.Diff(instance(t, nextType, c.after), result.Object); diff != "" {
				t.Errorf("the migrated instance (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRulesSpareAVersionThatKeepsTheField(t *testing.T) {
	withV2 := func(v1, v2 string) []*kube.Object {
		first, second := definition(t, widget, v1), definition(t, "example.com/v2 Widget", v2)
		extra := kube.Maps(second[0].Object, "spec", "versions")[0]
		extra["storage"] = false
		kube.Map(first[0].Object, "spec")["versions"] = []any{kube.Maps(first[0].Object, "spec", "versions")[0], extra}
		return first
	}
	both := object("colour: " + text + ", debug: " + text)
	draft, err := propose.Rules(withV2(both, both), withV2(both, object("color: "+text)), "2.0.0")
	expect.NoError(t, err)
	file, err := draft.YAML()
	expect.NoError(t, err)
	rules, err := migration.Parse("draft", []byte(file))
	expect.NoError(t, err)
	for typ, spec := range map[string]struct{ before, after string }{
		widget:                  {before: "colour: red, debug: x", after: "colour: red, debug: x"},
		"example.com/v2 Widget": {before: "colour: red", after: "color: red"},
	} {
		result, err := rules.Migrate(instance(t, typ, spec.before), "1.0.0", "2.0.0", migration.Merge)
		expect.NoError(t, err)
		if diff := gocmp.Diff(instance(t, typ, spec.after), result.Object); diff != "" {
			t.Errorf("%s (-want +got):\n%s", typ, diff)
		}
	}
}

func TestRulesMarkANewScope(t *testing.T) {
	next := definition(t, widget, object("a: "+text))
	kube.Map(next[0].Object, "spec")["scope"] = "Cluster"
	draft, err := propose.Rules(definition(t, widget, object("a: "+text)), next, "2.0.0")
	expect.NoError(t, err)
	if file, _ := draft.YAML(); !strings.Contains(file, "TODO: the scope changes from Namespaced to Cluster") {
		t.Errorf("the new scope is not marked:\n%s", file)
	}
}

func TestRulesWithNothingToPropose(t *testing.T) {
	old := definition(t, widget, object("a: "+text))
	draft, err := propose.Rules(old, definition(t, widget, object("a: "+text+", b: "+text)), "2.0.0")
	if expect.NoError(t, err); !draft.Empty() {
		t.Error("an added field got a proposal")
	}
	draft, err = propose.Rules(old, definition(t, "example.com/v1 Sprocket", object("a: "+text)), "2.0.0")
	expect.NoError(t, err)
	if file, _ := draft.YAML(); draft.Gaps() != 1 || !strings.Contains(file, "TODO: the new release drops Widget.example.com") {
		t.Errorf("a dropped kind is not marked:\n%s", file)
	}
	if _, err := propose.Rules(nil, old, "2.0.0"); err == nil {
		t.Error("a release without CRDs was accepted")
	}
}
