package kube

import (
	"cmp"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// traits describes a workload. A trait that is left empty gets a value that no workload of another name has.
type traits struct{ name, kind, namespace, selector, account, container, image string }

func workloadsWith(all []traits) []*Object {
	var objects []*Object
	for _, w := range all {
		own := "of" + w.name + "x"
		objects = append(objects, &Object{Object: map[string]any{
			"apiVersion": map[bool]string{true: "batch/v1", false: "apps/v1"}[w.kind == "Job"],
			"kind":       cmp.Or(w.kind, "Deployment"),
			"metadata":   map[string]any{"name": w.name, "namespace": cmp.Or(w.namespace, "ns")},
			"spec": map[string]any{
				"selector": map[string]any{"matchLabels": map[string]any{"app": cmp.Or(w.selector, own)}},
				"template": map[string]any{"spec": map[string]any{
					"serviceAccountName": cmp.Or(w.account, own),
					"containers": []any{
						map[string]any{"name": cmp.Or(w.container, own), "image": cmp.Or(w.image, own)},
					},
				}},
			},
		}})
	}
	return objects
}

func TestRenames(t *testing.T) {
	t.Parallel()
	alike := func(name string) traits { return traits{name: name, account: "a", container: "c", image: "op:" + name} }
	for name, c := range map[string]struct {
		before, after []traits
		want          []string
	}{
		"a version in the name": {
			before: []traits{{name: "op-v0.45.0"}}, after: []traits{{name: "op-v0.46.0-rc1"}},
			want: []string{"op-v0.45.0 op-v0.46.0-rc1"},
		},
		"a version in the middle": {
			before: []traits{{name: "op-manager"}}, after: []traits{{name: "op-1-2-manager"}},
			want: []string{"op-manager op-1-2-manager"},
		},
		"the same selector and image": {
			before: []traits{{name: "a", selector: "s", image: "op:1"}},
			after:  []traits{{name: "b", selector: "s", image: "op@sha256:2"}},
			want:   []string{"a b"},
		},
		"the same pods": {before: []traits{alike("a")}, after: []traits{alike("b")}, want: []string{"a b"}},
		"components that are told apart by name": {
			before: []traits{alike("op-v1"), alike("hook-v1")}, after: []traits{alike("hook-v2"), alike("op-v2")},
			want: []string{"hook-v1 hook-v2", "op-v1 op-v2"},
		},
		"another component with the same image and account": {
			before: []traits{{name: "hook", account: "a", image: "op:1"}},
			after:  []traits{{name: "metrics", account: "a", image: "op:2"}},
		},
		"only the selector": {before: []traits{{name: "a", selector: "s"}}, after: []traits{{name: "b", selector: "s"}}},
		"another shard":     {before: []traits{{name: "shard-1"}}, after: []traits{{name: "shard-2"}}},
		"a split":           {before: []traits{alike("a")}, after: []traits{alike("b"), alike("c")}},
		"a merger":          {before: []traits{alike("a"), alike("b")}, after: []traits{alike("c")}},
		"the old one stays": {before: []traits{alike("op-v1")}, after: []traits{alike("op-v1"), alike("op-v2")}},
		"another namespace": {before: []traits{{name: "op-v1"}}, after: []traits{{name: "op-v2", namespace: "other"}}},
		"another kind":      {before: []traits{{name: "op-v1"}}, after: []traits{{name: "op-v2", kind: "DaemonSet"}}},
		"a Job":             {before: []traits{{name: "op-v1", kind: "Job"}}, after: []traits{{name: "op-v2", kind: "Job"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			for _, r := range Renames(workloadsWith(c.before), workloadsWith(c.after)) {
				got = append(got, r.From.Name+" "+r.To.Name)
			}
			expect.Equal(t, got, c.want)
		})
	}
}
