package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestEveryFileIsReadUnlessIgnored(t *testing.T) {
	t.Parallel()
	one := func(name string) string { return catalogOf(name, "{name: "+name+".v1.0.0}", "1.0.0") }
	files := []imagetest.File{
		{Name: ".indexignore", Content: "# Drafts\r\n*.bak\r\n**/objects/*.json\r\n"},
		{Name: "README.md", Content: "# Our catalog\n\n* Run: opm validate\n"},
		{Name: ".git/config.json", Content: "{"},
		{Name: "a/catalog.yaml", Content: one("a")},
		{Name: "a/catalog.yaml.bak", Content: one("a")},
		{Name: "a/objects/broken.json", Content: "{"},
		{Name: "b/index", Content: one("b")},
		{Name: "c/.indexignore", Content: "*\n!kept.bak\n"},
		{Name: "c/kept.bak", Content: one("c")},
		{Name: "c/other.yaml", Content: one("d")},
		{Name: "e/long", Content: "description: " + strings.Repeat("a", peekSize) + "\nschema: other\n" + one("e")},
	}
	dir := t.TempDir()
	for i, f := range files {
		path := filepath.Join(dir, f.Name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, []byte(f.Content), 0o600))
		files[i].Name = "configs/" + f.Name
	}
	repository := imagetest.Registry(t) + "/catalog"
	imagetest.Push(t, repository+":rules-first", imagetest.Build(t, nil, files))
	slices.Reverse(files)
	imagetest.Push(t, repository+":rules-last", imagetest.Build(t, nil, files))
	for _, ref := range []string{dir, "oci://" + repository + ":rules-first", "oci://" + repository + ":rules-last"} {
		catalog, err := Reader{}.Read(t.Context(), ref)
		expect.NoError(t, err)
		var found []string
		for _, p := range catalog.Packages {
			found = append(found, p.Name+p.Problem)
		}
		expect.Equal(t, found, []string{"a", "b", "c", "e"})
	}

	expect.NoError(t, os.WriteFile(filepath.Join(dir, "cut"), []byte(`{"schema": "olm.pack`), 0o600))
	_, err := Reader{}.Read(t.Context(), dir)
	expect.Error(t, err, "cut: document 1", "name it in .indexignore")
}

func TestASnapshotHoldsWhatALateRuleLetsIn(t *testing.T) {
	t.Parallel()
	image := imagetest.Registry(t) + "/catalog:latest"
	imagetest.Push(t, image, imagetest.Build(t, nil, []imagetest.File{
		{Name: "configs/.indexignore", Content: "*.bak\n"},
		{Name: "configs/a/catalog.yaml", Content: catalogOf("a", "{name: a.v1.0.0}", "1.0.0")},
		{Name: "configs/b/kept.bak", Content: catalogOf("b", "{name: b.v1.0.0}", "1.0.0")},
		{Name: "configs/b/.indexignore", Content: "!kept.bak\n"},
	}))
	snapshot, err := Reader{}.Snapshot(t.Context(), "oci://"+image, nil)
	expect.NoError(t, err)
	_, _, err = snapshot.Package("b")
	expect.NoError(t, err)
}
