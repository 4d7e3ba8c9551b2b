package sandboxtest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Program builds the opgrade binary and returns its path, for benchmarks that measure the real program.
func Program(b *testing.B) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "opgrade")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "opgrade.dev/opgrade/cmd/opgrade").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return program
}
