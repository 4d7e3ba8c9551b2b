package bundle

import (
	"os"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const gadgetFolder = "testdata/gadget"

// gadget reads the test bundle, with pairs of old and new text replaced in it.
func gadget(t *testing.T, pairs ...string) (*Bundle, error) {
	t.Helper()
	dir := t.TempDir()
	expect.NoError(t, os.CopyFS(dir, os.DirFS(gadgetFolder)))
	files, err := manifest.ReadFolder(t.Context(), dir)
	expect.NoError(t, err)
	for _, file := range files {
		expect.NoError(t, os.WriteFile(file.Name, []byte(strings.NewReplacer(pairs...).Replace(string(file.Data))), 0o644))
	}
	return Read(t.Context(), oci.Puller{}, dir)
}

// withModes replaces the bundle's install modes, and drops the conversion that rules most of them out.
func withModes(modes ...string) []string {
	var list strings.Builder
	for _, mode := range modes {
		list.WriteString("    - {type: " + mode + ", supported: true}\n")
	}
	return []string{"    - {type: AllNamespaces, supported: true}\n", list.String(), "- {type: ConversionWebhook", "# "}
}

func rendered(t *testing.T, options Options, pairs ...string) source.Rendered {
	t.Helper()
	b, err := gadget(t, pairs...)
	expect.NoError(t, err)
	if options.Namespace == "" {
		options.Namespace = "ops"
	}
	r, err := Render(b, options)
	expect.NoError(t, err)
	return r
}

// secretsOf returns a Secret lookup that behaves like a cluster to which r has been applied.
func secretsOf(r source.Rendered) func(kube.ID) (*kube.Object, error) {
	return func(id kube.ID) (*kube.Object, error) { return kube.Index(r.Release.Objects)[id], nil }
}

func find(t *testing.T, r source.Rendered, kind kube.Type) *kube.Object {
	t.Helper()
	for _, o := range r.Release.Objects {
		if kube.TypeOf(o) == kind {
			return o
		}
	}
	t.Fatalf("no %s", kind)
	return nil
}

func ids(objects []*kube.Object) []string {
	var names []string
	for _, o := range objects {
		names = append(names, kube.IDOf(o).String())
	}
	return names
}

func wantYAML(t *testing.T, got any, text string) {
	t.Helper()
	for document, err := range manifest.Documents("want", strings.NewReader(text)) {
		expect.NoError(t, err)
		want, err := document.Value()
		expect.NoError(t, err)
		expect.Equal(t, got, want)
	}
}
