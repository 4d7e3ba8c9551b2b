package catalog

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/corpus"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestBrokenChannelSpoilsNothingElse(t *testing.T) {
	for want, entries := range map[string]string{
		"no entries":                        "",
		"several heads: a.v1.0.0, a.v2.0.0": `{name: a.v1.0.0}, {name: a.v2.0.0, skipRange: "<2.0.0"}`,
		"no head":                           "{name: a.v1.0.0, skips: [a.v2.0.0]}, {name: a.v2.0.0, replaces: a.v1.0.0}",
		"cycle: a.v1.0.0 replaces a.v2.0.0": "{name: a.v1.0.0, replaces: a.v2.0.0}, {name: a.v2.0.0, replaces: a.v1.0.0}, {name: a.v3.0.0, replaces: a.v2.0.0}",
		"nor skipped: a.v1.0.0":             "{name: a.v1.0.0}, {name: a.v2.0.0, replaces: a.v1.0.0}, {name: a.v3.0.0, skips: [a.v2.0.0]}",
		"listed twice":                      "{name: a.v1.0.0}, {name: a.v1.0.0}",
		"a.v9.0.0 is not in the catalog":    "{name: a.v9.0.0}",
	} {
		text := catalogOf("a", entries, "1.0.0", "2.0.0", "3.0.0") + "---\n{schema: olm.channel, package: a, name: fine, entries: [{name: a.v1.0.0}]}\n" +
			catalogOf("b", "{name: b.v1.0.0}", "1.0.0") + catalogOf("c", "3") + "---\n{schema: example.notes, entries: 3}"
		catalog, err := Reader{}.Read(t.Context(), file(t, text))
		expect.NoError(t, err)
		a, b, c := catalog.Packages[0], catalog.Packages[1], catalog.Packages[2]
		_, err = a.Channel("")
		expect.Error(t, err, "channel stable of package a is broken")
		expect.Error(t, err, want)
		_, err = a.Channel("fine")
		expect.NoError(t, err)
		_, err = b.Channel("")
		expect.NoError(t, err)
		_, err = c.Channel("")
		expect.Error(t, err, "package c is broken")
	}
}

func TestDeprecations(t *testing.T) {
	p, err := Reader{}.ReadPackage(t.Context(), file(t, `{"schema": "olm.deprecations", "package": "a", "entries": [
  {"reference": {"schema": "olm.package"}, "message": "use b\n"},
  {"reference": {"schema": "olm.channel", "name": "stable"}, "message": "use fast"},
  {"reference": {"schema": "olm.bundle", "name": "a.v1.0.0"}, "message": "leaks"}]}
`+catalogOf("a", "{name: a.v1.0.0}", "1.0.0")), "a")
	expect.NoError(t, err)
	expect.Equal(t, []string{p.Deprecated, p.Channels[0].Deprecated, p.Channels[0].Entries[0].Deprecated}, []string{"use b", "use fast", "leaks"})
	_, err = p.Channel("fast")
	expect.Error(t, err, "choose one of stable")
}

func TestWhatIsNoCatalogIsAnError(t *testing.T) {
	good := catalogOf("b", "{name: b.v1.0.0}", "1.0.0")
	for text, want := range map[string]string{
		"":                                       "empty",
		"{apiVersion: v1, kind: ConfigMap}":      "empty",
		`[{"schema": "olm.package"}]`:            "each document must be one map",
		"<html>Log in</html>":                    "HTML",
		good:                                     `no package "a"`,
		good + `---` + "\n" + `{"schema": "olm.`: "document 4",
		good + "---\n{schema: olm.bundle}":       "does not name its package",
		good + "---\n{package: a, name: x}":      "no schema",
		good + "---\na: &a [*a]":                 "aliases",
	} {
		_, err := Reader{}.ReadPackage(t.Context(), file(t, text), "a")
		expect.Error(t, err, want)
	}
}

func csvOf(version string, padding int) string {
	return fmt.Sprintf(`{"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion", "metadata": {"name": "a.v%s"}, "spec": {
		"version": %[1]q, "description": "%s", "install": {"spec": {"deployments": [{"name": "a", "spec": {"template": {"spec": {"containers": [{}]}}}}]}}}}`,
		version, strings.Repeat("x", padding))
}

func bundleRecord(name, version, image, embedded string) string {
	properties := fmt.Sprintf(`{"type":"olm.package","value":{"version":%q}},{"type":"olm.package.required","value":{"packageName":"b","versionRange":">1.0.0"}}`, version)
	if embedded != "" {
		properties += `,{"type":"olm.bundle.object","value":{"data":"` + base64.StdEncoding.EncodeToString([]byte(embedded)) + `"}}`
	}
	return fmt.Sprintf(`{"schema":"olm.bundle","package":%q,"name":"%[1]s.v%s","image":%q,"properties":[%s]}`+"\n", name, version, image, properties)
}

func TestEverySourceGivesItsBundles(t *testing.T) {
	host := imagetest.Registry(t)
	digest := imagetest.Push(t, host+"/bundle:2", imagetest.Build(t, nil, []imagetest.File{{Name: "manifests/csv.json", Content: csvOf("2.0.0", 0)}}))
	text := bundleRecord("a", "1.0.0", "", csvOf("1.0.0", 0)) + bundleRecord("a", "2.0.0", host+"/bundle:2", "") + bundleRecord("a", "3.0.0", host+"/bundle:2", "") +
		catalogOf("a", "{name: a.v1.0.0}, {name: a.v2.0.0, replaces: a.v1.0.0}, {name: a.v3.0.0, replaces: a.v2.0.0}")
	path := file(t, text)
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(path))))
	defer server.Close()
	catalogDigest := imagetest.Push(t, host+"/catalog:1", imagetest.Build(t, map[string]string{configsLabel: "/index"},
		[]imagetest.File{{Name: "bin/sh", Link: "/bin/busybox"}, {Name: "etc/other.json", Content: "{"}},
		[]imagetest.File{{Name: "index/a/catalog.json", Content: text}, {Name: "index/.indexignore", Content: "*.md"}}))
	for ref, shown := range map[string]string{
		path: path, filepath.Dir(path): filepath.Dir(path),
		"file://" + path: path, "file://" + filepath.Dir(path): filepath.Dir(path),
		server.URL + "/catalog.yaml?token=secret": server.URL + "/catalog.yaml",
		"oci://" + host + "/catalog:1":            "oci://" + host + "/catalog@" + catalogDigest,
	} {
		p, err := Reader{}.ReadPackage(t.Context(), ref, "a")
		expect.NoError(t, err)
		for name, want := range map[string]string{"a.v1.0.0": shown + ": a.v1.0.0", "a.v2.0.0": "oci://" + host + "/bundle@" + digest} {
			b, err := p.Bundle(t.Context(), name)
			expect.NoError(t, err)
			expect.Equal(t, []string{b.Name, b.Source}, []string{name, want})
			expect.Equal(t, b.Requirements.Packages, []source.RequiredPackage{{Name: "b", Range: ">1.0.0"}})
		}
		_, err = p.Bundle(t.Context(), "a.v3.0.0")
		expect.Error(t, err, "the bundle holds version 2.0.0")
	}
}

func TestCatalogAsWindowsSavesIt(t *testing.T) {
	text := bundleRecord("a", "1.0.0", "", csvOf("1.0.0", 0)) + catalogOf("a", "{name: a.v1.0.0}")
	for _, saving := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved, err := saving.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		expect.NoError(t, err)
		p, err := Reader{}.ReadPackage(t.Context(), file(t, saved), "a")
		expect.NoError(t, err)
		b, err := p.Bundle(t.Context(), "a.v1.0.0")
		expect.NoError(t, err)
		expect.Equal(t, b.Name, "a.v1.0.0")
	}
}

func TestServerCannotRedirectToALocalFile(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("file://"+file(t, catalogOf("a", "{name: a.v1.0.0}", "1.0.0")), http.StatusFound))
	defer server.Close()
	_, err := Reader{}.Read(t.Context(), server.URL)
	expect.Error(t, err, "cannot download")
}

func TestCompressionBombIsRefused(t *testing.T) {
	ref := imagetest.Registry(t) + "/catalog"
	imagetest.Push(t, ref, imagetest.Build(t, nil, []imagetest.File{{Name: "configs/a.json", Content: strings.Repeat("\n", manifest.MaxSize+1)}}))
	_, err := Reader{}.Read(t.Context(), "oci://"+ref)
	expect.Error(t, err, "too large")
}

func TestObjectsThatDoNotFitAreReadAgain(t *testing.T) {
	path := file(t, bundleRecord("a", "1.0.0", "", csvOf("1.0.0", 0)))
	c := newCollector(oci.Puller{}, "a")
	c.embedded = manifest.NewBudget(10)
	expect.NoError(t, c.read(t.Context(), path))
	p := c.finish("a")
	b, err := p.Bundle(t.Context(), "a.v1.0.0")
	expect.NoError(t, err)
	expect.Equal(t, b.Version, "1.0.0")
	expect.NoError(t, os.Truncate(path, 0))
	_, err = p.Bundle(t.Context(), "a.v1.0.0")
	expect.Error(t, err, "was gone")
}

func TestCorpusCatalogs(t *testing.T) {
	catalog, err := Reader{}.Read(t.Context(), corpus.Path(t, "corpus/catalogs"))
	expect.NoError(t, err)
	if len(catalog.Packages) < 7 {
		t.Fatalf("only %d packages", len(catalog.Packages))
	}
	for _, p := range catalog.Packages {
		for _, channel := range p.Channels {
			_, err := p.Channel(channel.Name)
			expect.NoError(t, err)
			for _, e := range channel.Entries {
				if _, err := channel.Path(p.Locate(e.Version.String()), ""); err != nil || p.bundles[e.Name].objects != nil {
					t.Errorf("from %s: %v, or the listing kept its objects", e.Name, err)
				}
			}
		}
	}
}

func FuzzCatalog(f *testing.F) {
	f.Add(catalogOf("a", `{name: a.v1.0.0}, {name: a.v2.0.0, replaces: a.v1.0.0, skipRange: ">=1.x || !2.0.0"}`, "1.0.0", "2.0.0"), "1.5.0")
	f.Add(catalogOf("a", "{name: a.v1.0.0, replaces: a.v1.0.0}", "1.0.0"), "a.v1.0.0")
	f.Add(bundleRecord("a", "1.0.0", "", "{}")+`{"schema":"olm.deprecations","package":"a","entries":[{}]}`, "")
	f.Fuzz(func(t *testing.T, text, from string) {
		c := newCollector(oci.Puller{}, "")
		if visitor(c.add).all(t.Context(), "fuzz", strings.NewReader(text)) != nil {
			return
		}
		for name := range c.drafts {
			p := c.finish(name)
			for _, channel := range p.Channels {
				hops, _ := channel.Path(p.Locate(from), "")
				if len(hops) > 0 && hops[len(hops)-1].Name != channel.Head {
					t.Errorf("%s does not end at the head, %s", names(hops), channel.Head)
				}
				_, _ = channel.AllowedPath(p.Locate(from), func(e Entry) bool { return e.Name != channel.Head })
			}
		}
	})
}
