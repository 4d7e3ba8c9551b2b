package bundle

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestCachedBundleIsReadOnceAndRenderedForEachCluster(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.CopyFS(dir, os.DirFS(gadgetFolder)))
	shared := Loader{Manifests: manifest.Reader{Cache: &source.Cache{}}}.Source(dir)
	for _, namespace := range []string{"first", "second"} {
		r, err := shared.Render(t.Context(), source.Environment{Namespace: namespace})
		expect.NoError(t, err)
		if !slices.ContainsFunc(r.Release.Objects, func(o *kube.Object) bool { return o.GetNamespace() == namespace }) {
			t.Errorf("nothing is in namespace %s: %v", namespace, ids(r.Release.Objects))
		}
		expect.NoError(t, os.WriteFile(filepath.Join(dir, manifestsFolder, "broken.yaml"), []byte("{"), 0o600))
	}
}
