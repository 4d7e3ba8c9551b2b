package review

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/gittest"
)

// chartFiles maps "NAME VERSION" to the files of a chart, apart from Chart.yaml.
type chartFiles map[string]map[string]string

// chartRepository is a Helm repository on loopback.
type chartRepository struct {
	*httptest.Server
	// archives holds each chart under NAME-VERSION.tgz.
	archives map[string][]byte
	requests atomic.Int32
}

func serveCharts(t testing.TB, charts chartFiles) *chartRepository {
	t.Helper()
	r, entries := &chartRepository{archives: map[string][]byte{}}, map[string]string{}
	for key, files := range charts {
		name, version, _ := strings.Cut(key, " ")
		file := name + "-" + version + ".tgz"
		r.archives[file] = chartArchive(t, name, version, files)
		entries[name] += fmt.Sprintf("  - {apiVersion: v2, name: %s, version: %s, urls: [%s], digest: %q}\n",
			name, version, file, fmt.Sprintf("%x", sha256.Sum256(r.archives[file])))
	}
	index := []byte("apiVersion: v1\nentries:\n")
	for name, versions := range entries {
		index = fmt.Appendf(index, "  %s:\n%s", name, versions)
	}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		if archive := r.archives[request.URL.Path[1:]]; archive != nil {
			_, _ = w.Write(archive)
		} else {
			_, _ = w.Write(index)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func chartArchive(t testing.TB, name, version string, files map[string]string) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	add := func(file, content string) {
		expect.NoError(t, packed.WriteHeader(&tar.Header{Name: name + "/" + file, Mode: 0o644, Size: int64(len(content))}))
		_, err := packed.Write([]byte(content))
		expect.NoError(t, err)
	}
	add("Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", name, version))
	for file, content := range files {
		add(file, content)
	}
	expect.NoError(t, cmp.Or(packed.Close(), zipped.Close()))
	return archive.Bytes()
}

func fluxKustomization(name, path, more string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 1h
  path: ./%s
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  %s
`, name, path, more)
}

func helmRepository(url string) string {
	return fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: ops}
spec: {interval: 1h, url: %q}
`, url)
}

// bumpLine is the line of the version in the result of helmReleaseOf.
const bumpLine = 9

func helmReleaseOf(name, chart, version string) string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: ops}
spec:
  interval: 1h
  chart:
    spec:
      chart: %s
      version: %s
      sourceRef: {kind: HelmRepository, name: charts}
`, name, chart, version)
}

// fixture is a repository with the entry folder clusters/prod, and a cache of its own.
type fixture struct {
	gittest.Repository
	t       testing.TB
	request Request
}

// newFixture commits the files, and Flux Kustomizations for the folders infra and apps.
func newFixture(t testing.TB, files map[string]string) *fixture {
	t.Helper()
	repo := gittest.New(t)
	repo.Write(map[string]string{
		"clusters/prod/units.yaml": fluxKustomization("infra", "infra", "") + fluxKustomization("apps", "apps", ""),
		"apps/namespace.yaml":      namespace,
	})
	repo.Commit(files)
	return &fixture{Repository: repo, t: t, request: Request{
		Paths: []string{filepath.Join(repo.Dir, "clusters", "prod")}, Against: "main", CacheDir: t.TempDir(),
	}}
}

func (f *fixture) review() *Result {
	f.t.Helper()
	result, err := Run(f.t.Context(), f.request)
	expect.NoError(f.t, err)
	return result
}
