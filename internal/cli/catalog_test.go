package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const exampleCatalog = `
{schema: olm.package, name: a, defaultChannel: stable}
---
schema: olm.channel
package: a
name: stable
entries: [{name: a.v1.0.0}, {name: a.v1.1.0, replaces: a.v1.0.0, skipRange: "<1.0.0"}, {name: a.v2.0.0, replaces: a.v1.1.0}]
---
{schema: olm.channel, package: a, name: forked, entries: [{name: a.v1.0.0}, {name: a.v2.0.0}]}
---
{schema: olm.bundle, package: a, name: a.v1.0.0, properties: [{type: olm.package, value: {version: 1.0.0}}]}
---
{schema: olm.bundle, package: a, name: a.v1.1.0, properties: [{type: olm.package, value: {version: 1.1.0}}]}
---
{schema: olm.bundle, package: a, name: a.v2.0.0, properties: [{type: olm.package, value: {version: 2.0.0}}]}
---
{schema: olm.deprecations, package: a, entries: [{reference: {schema: olm.bundle, name: a.v1.1.0}, message: "it\nleaks\e[2J"}]}
`

func runCatalog(t *testing.T, line string) (output string, status int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "catalog.yaml")
	if err := os.WriteFile(path, []byte(exampleCatalog), 0o644); err != nil {
		t.Fatal(err)
	}
	words := strings.Fields(line)
	var out strings.Builder
	status = Run(t.Context(), append([]string{"catalog", words[0], path}, words[1:]...), nil, &out, &out)
	return out.String(), status
}

func TestBuildsAreListedNewestFirst(t *testing.T) {
	var entries []catalog.Entry
	for _, version := range []string{"1.0.0", "1.0.0+1", "2.0.0", "1.0.0+2"} {
		entries = append(entries, catalog.Entry{Version: semver.MustParse(version)})
	}
	var listed []string
	for _, row := range entryRows(&catalog.Package{Channels: []*catalog.Channel{{Entries: entries}}})[1:] {
		listed = append(listed, row[2])
	}
	expect.Equal(t, listed, []string{"2.0.0", "1.0.0+2", "1.0.0+1", "1.0.0"})
}

func TestCatalogCommandsPrint(t *testing.T) {
	for line, want := range map[string]string{
		"list": `
PACKAGE   CHANNEL   HEAD       VERSIONS   NOTES
a         forked               2          broken: it has several heads: a.v1.0.0, a.v2.0.0
a         stable    a.v2.0.0   3          default
`,
		"list a": `
CHANNEL   NAME       VERSION   NOTES
forked                         broken: it has several heads: a.v1.0.0, a.v2.0.0
          a.v2.0.0   2.0.0
          a.v1.0.0   1.0.0
stable                         default
          a.v2.0.0   2.0.0     head
          a.v1.1.0   1.1.0     deprecated: it leaks\x1b[2J
          a.v1.0.0   1.0.0
`,
		"path a --from 0.5.0": `
PATH           EDGE               NOTES
0.5.0                             2 hops in channel stable
├─► a.v1.1.0   skipRange <1.0.0   deprecated: it leaks\x1b[2J
└─► a.v2.0.0   replaces
`,
		"path a --from 2.0.0 -o markdown": `
| Path | Edge | Notes |
|---|---|---|
| a.v2.0.0 |  | already there in channel stable |
`,
	} {
		got, status := runCatalog(t, line)
		if diff := cmp.Diff(want[1:], got); status != 0 || diff != "" {
			t.Errorf("%s: status %d, output (-want +got):\n%s", line, status, diff)
		}
	}
}

func TestCatalogPathAsJSON(t *testing.T) {
	for flags, want := range map[string][]string{
		"--from 1.0.0":               {"a.v1.1.0", "a.v2.0.0"},
		"--from a.v1.0.0 --to 1.1.0": {"a.v1.1.0"},
		"--from v2.0.0":              {},
	} {
		output, _ := runCatalog(t, "path a -o json "+flags)
		var got struct{ Path []string }
		if err := json.Unmarshal([]byte(output), &got); err != nil || !cmp.Equal(got.Path, want) {
			t.Errorf("%s: got %s, want %q", flags, output, want)
		}
	}
}

func TestCatalogCommandsExplainFailure(t *testing.T) {
	for line, want := range map[string]string{
		"path a":                               "--from is required",
		"path b --from 1.0.0":                  `no package "b"`,
		"path a --from 1.0.0 --channel forked": "channel forked of package a is broken",
		"path a --from 1.5.0":                  "no path from 1.5.0",
	} {
		if output, status := runCatalog(t, line); status != exitFailed || !strings.Contains(output, want) {
			t.Errorf("%s: status %d, %q; want %q", line, status, output, want)
		}
	}
}
