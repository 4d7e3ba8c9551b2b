package crd

import "testing"

func FuzzParsePath(f *testing.F) {
	f.Add("a.b", "spec.a.b[0].c")
	f.Add("", "spec[][-1]")
	f.Add("[", "spec.[[7]..")
	f.Fuzz(func(t *testing.T, key, text string) {
		instance := map[string]any{"spec": map[string]any{key: []any{true}}}
		parsePath(text, instance, nil).Lookup(instance)
		if value, _ := parsePath("spec["+key+"][0]", instance, nil).Lookup(instance); value != true {
			t.Errorf("the path through %q leads to %v", key, value)
		}
	})
}
