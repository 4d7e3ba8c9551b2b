package migration_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"opgrade.dev/opgrade/migration"
)

const header = "format: 1\ngroup: example.com\nkind: Widget\n"

func data(t testing.TB, text string) map[string]any {
	t.Helper()
	fields := map[string]any{}
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return fields
}

// instance makes an instance of the rules' kind from the inside of a spec in flow style.
func instance(t testing.TB, rules *migration.Rules, spec string) *unstructured.Unstructured {
	t.Helper()
	o := &unstructured.Unstructured{Object: data(t, "{metadata: {name: left}, spec: {"+spec+"}}")}
	o.SetGroupVersionKind(rules.Kind.WithVersion("v1"))
	return o
}

func parse(t testing.TB, text string) *migration.Rules {
	t.Helper()
	set, err := migration.Parse("rules.yaml", []byte(header+text))
	if err != nil {
		t.Fatal(err)
	}
	return set[0]
}

func builtIn(t testing.TB, name string) *migration.Rules {
	t.Helper()
	set, err := migration.BuiltIn(name)
	if err != nil {
		t.Fatal(err)
	}
	return set[0]
}

func migrate(t testing.TB, rules *migration.Rules, o *unstructured.Unstructured, from, to string, strategy migration.Strategy) migration.Result {
	t.Helper()
	original := o.DeepCopy()
	result, err := rules.Migrate(o, from, to, strategy)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the original", original, o)
	return result
}

func equal(t testing.TB, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func wantWarning(t testing.TB, warnings []string, part string) {
	t.Helper()
	if all := strings.Join(warnings, "\n"); (all == "") != (part == "") || !strings.Contains(all, part) {
		t.Errorf("got warnings %q, want %q", warnings, part)
	}
}
