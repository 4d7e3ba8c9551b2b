package e2e

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestImagesFollowsDependenciesOnRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	alone := []string{"images", "--catalog", w.machineCatalog(), "--package", "machine", "--version", "1.1.0"}
	expect.Equal(t, strings.Fields(w.opgrade(0, alone...).stdout), []string{"example.com/machine:1.1.0"})
	expect.Equal(t, strings.Fields(w.opgrade(0, append(alone, "--with-dependencies")...).stdout),
		[]string{"example.com/belt:1.0.0", "example.com/machine:1.1.0", "example.com/oil:1.1.0"})
}
