package manifest

import (
	"os"
	"path/filepath"
	"strings"
)

// isSubmodule reports whether dir is listed as a submodule by a Git repository above it. Git leaves an empty folder in
// place of a submodule that is not checked out.
func isSubmodule(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return false
	}
	for below, root := dir, filepath.Dir(dir); root != below; below, root = root, filepath.Dir(root) {
		modules, _ := os.ReadFile(filepath.Join(root, ".gitmodules")) // Most folders have none.
		for line := range strings.Lines(string(modules)) {
			key, path, _ := strings.Cut(line, "=")
			if strings.TrimSpace(key) == "path" && filepath.Join(root, strings.Trim(path, " \t\r\n\"")) == dir {
				return true
			}
		}
	}
	return false
}
