package migration

import (
	"slices"
	"testing"
)

// FuzzPath checks that a path which names one field reads back the same once it is printed.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{"spec.a", `spec.args["a.b"]['c"']`, "spec.l[0].x", "$x.y[k + ']']", "spec.a*[*]", "a[", `a["\`, `["*"]`, ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := literalPath(text)
		if err != nil {
			return
		}
		if again, err := literalPath(path.String()); err != nil || !slices.Equal(path, again) {
			t.Errorf("%q prints as %q, which reads as %v, %v", text, path, again, err)
		}
	})
}
