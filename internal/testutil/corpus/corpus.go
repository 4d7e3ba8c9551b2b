// Package corpus lets tests read real operators' releases, which are too large
// to commit, from the folder "shared" beside the module's root.
package corpus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Path returns the absolute path of rel, a slash-separated path below ../shared.
// It skips the test where there is no such file or folder.
func Path(t testing.TB, rel string) string {
	t.Helper()
	path := filepath.Join(moduleRoot(t), "..", "shared", filepath.FromSlash(rel))
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		// .ci/run looks for these words.
		t.Skipf("corpus absent: %s", path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	start, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("%s: not inside a module; call corpus.Path before changing the working directory", start)
	return ""
}
