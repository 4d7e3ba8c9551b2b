package catalog

import (
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func rebuiltPackage(t *testing.T) (*Package, *Channel) {
	t.Helper()
	var text strings.Builder
	text.WriteString(catalogOf("a", `
  {name: a-v1.0.0-2, replaces: a.v1.0.0, skipRange: "<=1.0.0"},
  {name: a-v1.0.0-10, replaces: a-v1.0.0-2, skips: [a-v1.0.0-3]},
  {name: a.v2.0.0, replaces: a-v1.0.0-10}`, "2.0.0"))
	for _, release := range []string{"2", "10"} {
		fmt.Fprintf(&text, "---\n{schema: olm.bundle, package: a, name: a-v1.0.0-%s, "+
			"properties: [{type: olm.package, value: {version: 1.0.0, release: '%[1]s'}}]}\n", release)
	}
	p, err := Reader{}.ReadPackage(t.Context(), file(t, text.String()), "a")
	expect.NoError(t, err)
	channel, err := p.Channel("")
	expect.NoError(t, err)
	return p, channel
}

func TestPathsAmongRebuilds(t *testing.T) {
	p, channel := rebuiltPackage(t)
	for name, c := range map[string]struct{ csv, to, want, refused string }{
		"a version stands for its newest rebuild": {csv: "a-v1.0.0-2", to: "1.0.0", want: "a-v1.0.0-10"},
		"the newest rebuild stays":                {csv: "a-v1.0.0-10", to: "1.0.0"},
		"a skipRange leads to no older rebuild":   {csv: "a-v1.0.0-10", to: "a-v1.0.0-2", refused: "only leads forward"},
		"a rebuild that the catalog has dropped":  {csv: "a-v1.0.0-3", want: "a-v1.0.0-10 a.v2.0.0"},
		"an original that the catalog dropped":    {csv: "a.v1.0.0", to: "1.0.0", want: "a-v1.0.0-2 a-v1.0.0-10"},
		"an unknown rebuild counts as the newest": {want: "a.v2.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			hops, err := channel.Path(p.Installed(c.csv, "1.0.0"), c.to)
			if c.refused != "" {
				expect.Error(t, err, c.refused)
				return
			}
			expect.NoError(t, err)
			expect.Equal(t, names(hops), c.want)
		})
	}
}
