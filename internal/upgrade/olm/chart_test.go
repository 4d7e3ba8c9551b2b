package olm_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/upgrade/olm"
)

func TestChartOrdersItsCRDsAndReplacesThoseOfAnEarlierRelease(t *testing.T) {
	folder := t.TempDir()
	write := func(kinds ...string) {
		documents := bytes.NewBufferString("{apiVersion: example.com/v1, kind: Used, metadata: {name: one}}")
		for _, kind := range kinds {
			documents.WriteString(strings.NewReplacer("KIND", kind, "PLURAL", strings.ToLower(kind)).Replace(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: PLURAL.example.com}
spec: {group: example.com, scope: Cluster, names: {kind: KIND, plural: PLURAL}, versions: [{name: v1}]}`))
		}
		objects, err := manifest.Decode("release", documents)
		expect.NoError(t, err)
		expect.NoError(t, olm.WriteChart(source.Release{Version: "v1.0.0", Objects: objects}, folder))
	}
	write("Dropped", "Used")
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "crds", "users-own.yaml"), nil, 0o600))
	write("Added", "Used")
	files, err := fs.Glob(os.DirFS(folder), "crds/*")
	expect.NoError(t, err)
	expect.Equal(t, files, []string{
		"crds/olm-1-used.example.com.yaml", "crds/olm-2-added.example.com.yaml", "crds/users-own.yaml",
	})
}
