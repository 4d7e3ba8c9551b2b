package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAnEmptiedFileInAFolderPrunesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	folder := t.TempDir()
	write := func(name, content string) {
		expect.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	write("operator.yaml", operator)
	write("secret.yaml", shippedPassword)
	write("unused.yaml", "")
	w.apply(folder) // An empty file does not matter while nothing is deleted.

	write("secret.yaml", "")
	wantText(t, w.opgrade(2, applyCommand(folder)...).stdout, "wrong-source:empty-file", "secret.yaml")
	w.wantField("secret/db", "{.metadata.name}", "db")
}
