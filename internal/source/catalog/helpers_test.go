package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// catalogOf writes a package with one channel, stable, in YAML, and a bundle for each version.
func catalogOf(name, entries string, versions ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "---\n{schema: olm.package, name: %s, defaultChannel: stable}\n---\n{schema: olm.channel, package: %[1]s, name: stable, entries: [%s]}\n", name, entries)
	for _, version := range versions {
		fmt.Fprintf(&text, "---\n{schema: olm.bundle, package: %s, name: %[1]s.v%s, properties: [{type: olm.package, value: {version: %[2]s}}]}\n", name, version)
	}
	return text.String()
}

func file(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "catalog.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func names(hops []Hop) string {
	var names []string
	for _, hop := range hops {
		names = append(names, hop.Name)
	}
	return strings.Join(names, " ")
}
