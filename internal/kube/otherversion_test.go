package kube

import "testing"

func TestOtherVersion(t *testing.T) {
	t.Parallel()
	type form struct{ label, image string }
	operator := func(f form) []*Object {
		pod := map[string]any{"containers": []any{map[string]any{"name": "manager", "image": f.image}}}
		o := &Object{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment", "spec": map[string]any{"template": map[string]any{"spec": pod}},
		}}
		o.SetLabels(map[string]string{"app.kubernetes.io/version": f.label})
		return []*Object{o}
	}
	for _, row := range []struct {
		name          string
		live, shipped form
		want          string
	}{
		{name: "a mirror", live: form{image: "mirror/op:2"}, shipped: form{image: "op:2"}},
		{name: "a tag resolved to a digest", live: form{image: "op@sha256:a"}, shipped: form{image: "op:2"}},
		{name: "only the label differs", live: form{"1.0", "op:v2"}, shipped: form{"2.0", "op:v2"}},
		{name: "only the tag differs", live: form{"2.0", "op:v1"}, shipped: form{"2.0", "op:v2"}, want: "v1"},
		{name: "both differ", live: form{"1.0", "op:v1"}, shipped: form{"2.0", "op:v2"}, want: "1.0"},
		{name: "digests", live: form{"1.0", "op@sha256:a"}, shipped: form{"2.0", "op@sha256:b"}, want: "1.0"},
	} {
		if got := OtherVersion(operator(row.live), operator(row.shipped)); got != row.want {
			t.Errorf("%s: got %q, want %q", row.name, got, row.want)
		}
	}
}
