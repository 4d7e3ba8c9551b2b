package source

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

func parse(t *testing.T, documents ...string) []*kube.Object {
	t.Helper()
	var objects []*kube.Object
	for _, document := range documents {
		o := &kube.Object{}
		if err := yaml.Unmarshal([]byte(document), o); err != nil {
			t.Fatalf("%v in %s", err, document)
		}
		objects = append(objects, o)
	}
	return objects
}

func TestInNamespace(t *testing.T) {
	t.Parallel()
	scope := func(kind schema.GroupKind) (bool, bool) { return kind.Kind == "Inside", kind.Kind != "Unknown" }
	r, err := Release{Objects: parse(t,
		"{kind: Inside, metadata: {name: a}}", "{kind: Inside, metadata: {name: a, namespace: ns}}",
		"{kind: Outside, metadata: {name: b, namespace: x}}", "{kind: Unknown, metadata: {name: c}}",
	)}.InNamespace("ns", scope)
	var got []string
	for _, o := range r.Objects {
		got = append(got, kube.IDOf(o).String())
	}
	if diff := cmp.Diff([]string{"Inside/ns/a", "Outside/b", "Unknown/c"}, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	twice := parse(t, "{kind: Inside, metadata: {name: a}, x: 1}", "{kind: Inside, metadata: {name: a, namespace: ns}}")
	if _, err := (Release{Objects: twice}).InNamespace("ns", scope); err == nil {
		t.Error("one object with two contents was accepted")
	}
}
