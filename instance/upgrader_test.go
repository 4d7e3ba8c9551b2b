package instance

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"opgrade.dev/opgrade/migration"
)

// An instance gets each step up to its version exactly once, and a second reconcile changes nothing. This holds for
// any sequence of operator versions, and for any settings that the user changes in between.
func TestEveryStepIsStoredOnce(t *testing.T) {
	rules := &migration.Rules{Defaults: []migration.Default{{Path: "spec.image", Value: func(version string) any { return version }}}}
	for _, version := range []string{"2", "3", "4"} {
		rules.Steps = append(rules.Steps, migration.Step{Version: version, Run: func(d *migration.Draft) error {
			trail, _, _ := unstructured.NestedString(d.Object, "spec", "trail")
			return unstructured.SetNestedField(d.Object, trail+version, "spec", "trail")
		}})
	}
	wantTrail := func(version string) string { return "1234"[:strings.Index("1234", version)+1] }

	rapid.Check(t, func(t *rapid.T) {
		o := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"trail": "1"}}}
		for i := range 8 {
			spec, _ := o.Object["spec"].(map[string]any)
			spec["managementState"] = rapid.SampledFrom([]string{"", "managed", "unmanaged", "typo"}).Draw(t, "state")
			spec["upgradeStrategy"] = rapid.SampledFrom([]string{"", "Override", "None", "typo"}).Draw(t, "strategy")
			version := fmt.Sprint(rapid.IntRange(1, min(4, 1+i)).Draw(t, "operator"))
			u := upgrader{rules: rules, gitOps: rapid.Bool().Draw(t, "gitOps"),
				target: migration.Target{Version: version, Unversioned: version, Owner: "ns.operator", OwnerLabel: migration.OwnerLabel}}

			before := o.DeepCopy()
			out := u.outcome(o, migration.Decide(o, u.target))
			if !reflect.DeepEqual(o, before) || u.gitOps && !reflect.DeepEqual(out.store.Object["spec"], spec) {
				t.Fatalf("%v was changed in place, or its spec written under GitOps: %v", before, out.store)
			}
			o = out.store
			if trail, _, _ := unstructured.NestedString(o.Object, "spec", "trail"); trail != wantTrail(annotatedVersion(o)) {
				t.Fatalf("stored %v", o)
			}
			if out.show != nil {
				if trail, _, _ := unstructured.NestedString(out.show.Object, "spec", "trail"); trail != wantTrail(out.shownVersion) {
					t.Fatalf("showed %v as version %s", out.show, out.shownVersion)
				}
			}
			if again := u.outcome(o, migration.Decide(o, u.target)); !reflect.DeepEqual(again.store, o) {
				t.Fatalf("a second look changed %v to %v", o, again.store)
			}
		}
	})
}

func BenchmarkCurrentInstance(b *testing.B) {
	u := upgrader{
		rules:  &migration.Rules{Defaults: []migration.Default{{Path: "spec.image", Value: func(version string) any { return version }}}},
		target: migration.Target{Version: "2.0.0", Unversioned: "2.0.0", Owner: "ns.operator", OwnerLabel: migration.OwnerLabel},
	}
	o := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"color": "red"}}}
	o = u.outcome(o, migration.Decide(o, u.target)).store
	for b.Loop() {
		u.outcome(o, migration.Decide(o, u.target))
	}
}
