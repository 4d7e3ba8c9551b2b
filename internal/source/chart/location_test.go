package chart_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

var published = []string{"1.9.0", "2.0.0-rc.1", "1.10.0+build.5", "1.0.0"}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// chartRepository serves the published versions under /charts. The index puts prefix before each archive's name.
func chartRepository(t *testing.T, prefix string) *http.ServeMux {
	mux := http.NewServeMux()
	index := bytes.NewBufferString("apiVersion: v1\nentries:\n  widget:\n  - null\n")
	for _, version := range published {
		data := archive(t, version, "")
		fmt.Fprintf(index, "  - {name: widget, version: %[1]s, digest: '%[2]x', urls: ['%[3]swidget-%[1]s.tgz'],\n"+
			"     annotations: {artifacthub.io/changes: '[In %[1]s]'}}\n", version, sha256.Sum256(data), prefix)
		mux.HandleFunc("/charts/widget-"+version+".tgz", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(data)
		})
	}
	mux.HandleFunc("/charts/index.yaml", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, index) })
	return mux
}

func withPassword(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != secret {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

var login = chart.Access{Username: "me", Password: secret}

func expectVersion(t *testing.T, at chart.Location, want string) *chart.Chart {
	t.Helper()
	loaded, err := chart.Open(t.Context(), at)
	expect.NoError(t, err)
	expect.Equal(t, loaded.Version(), want)
	if strings.Contains(loaded.Source, secret) {
		t.Errorf("the source shows a secret: %s", loaded.Source)
	}
	return loaded
}

func pushChart(t *testing.T, repository, version string) (digest string) {
	layer := static.NewLayer(archive(t, version, ""), "application/vnd.cncf.helm.chart.content.v1.tar+gzip")
	artifact, err := mutate.AppendLayers(empty.Image, layer)
	expect.NoError(t, err)
	return imagetest.Push(t, repository+":"+strings.ReplaceAll(version, "+", "_"), artifact)
}

func TestVersionsAreChosenAsHelmChoosesThem(t *testing.T) {
	isolate(t)
	registry := imagetest.Registry(t) + "/charts"
	for _, version := range published {
		pushChart(t, registry+"/widget", version)
	}
	for name, at := range map[string]chart.Location{
		"repository":             {Chart: "widget", Repo: serve(t, chartRepository(t, "")) + "/charts"},
		"registry":               {Chart: "oci://" + registry + "/widget"},
		"registry given as repo": {Chart: "widget", Repo: "oci://" + registry},
	} {
		t.Run(name, func(t *testing.T) {
			for _, tc := range []struct {
				version, want string
				devel         bool
			}{
				{want: "1.10.0+build.5"},
				{devel: true, want: "2.0.0-rc.1"},
				{version: "1.9.0", want: "1.9.0"},
				{version: "1.10.0+build.5", want: "1.10.0+build.5"},
				{version: "<1.10", devel: true, want: "1.9.0"},
				{version: ">=1.0.0-0", want: "2.0.0-rc.1"},
			} {
				at.Version, at.Devel = tc.version, tc.devel
				expectVersion(t, at, tc.want)
			}
			at.Version = "^3"
			_, err := chart.Open(t.Context(), at)
			expect.Error(t, err, "no version matches ^3", "2.0.0-rc.1, 1.10.0+build.5")
		})
	}
}

func TestRepositoriesThatHelmAdded(t *testing.T) {
	home := isolate(t)
	var indexReads atomic.Int32
	repository := chartRepository(t, "")
	server := httptest.NewUnstartedServer(withPassword(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "index.yaml") {
			indexReads.Add(1)
		}
		repository.ServeHTTP(w, r)
	})))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	url, ca := server.URL+"/charts", filepath.Join(home, "ca.pem")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	expect.NoError(t, os.WriteFile(ca, authority, 0o600))

	_, err := chart.Open(t.Context(), chart.Location{Chart: "widget", Repo: url, Access: login})
	expectErrorWithoutSecret(t, err, "--ca-file")
	_, err = chart.Open(t.Context(), chart.Location{Chart: "mine/widget"})
	expect.Error(t, err, "helm repo add")
	expectVersion(t, chart.Location{
		Chart: "widget", Repo: strings.Replace(url, "//", "//me:"+secret+"@", 1), Version: "1.0.0",
		Access: chart.Access{Connection: oci.Connection{InsecureSkipTLSVerify: true}},
	}, "1.0.0")

	helm(t, "helm", "repo", "add", "mine", url, "--ca-file", ca, "--username", "me", "--password", secret)
	indexReads.Store(0)
	expect.Equal(t, chart.Is("mine/widget"), true)
	expectVersion(t, chart.Location{Chart: "mine/widget"}, "1.10.0+build.5")
	expectVersion(t, chart.Location{Chart: url + "/widget-1.9.0.tgz"}, "1.9.0")
	expect.Equal(t, indexReads.Load(), int32(0))

	moved := chart.Paths{RepositoryConfig: filepath.Join(home, "list"), RepositoryCache: filepath.Join(home, "indexes")}
	expect.NoError(t, os.Rename(filepath.Join(home, "cache"), moved.RepositoryCache))
	expect.NoError(t, os.Rename(filepath.Join(home, "repositories.yaml"), moved.RepositoryConfig))
	expect.Equal(t, moved.IsChart("mine/widget"), true)
	expectVersion(t, chart.Location{Chart: "mine/widget", Access: chart.Access{Paths: moved}}, "1.10.0+build.5")
	expect.Equal(t, indexReads.Load(), int32(0))

	t.Setenv("HELM_REPOSITORY_CONFIG", moved.RepositoryConfig)
	expectVersion(t, chart.Location{Chart: "mine/widget", Version: "1.0"}, "1.0.0")
	_, err = chart.Open(t.Context(), chart.Location{Chart: "mine/gadget"})
	expectErrorWithoutSecret(t, err, "no chart of that name")
}

func TestPasswordGoesOnlyToTheRepository(t *testing.T) {
	isolate(t)
	var sent atomic.Bool
	archives := chartRepository(t, "")
	other := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization") != "")
		archives.ServeHTTP(w, r)
	}))
	redirecting := chartRepository(t, "moved/")
	redirecting.Handle("/charts/moved/", http.RedirectHandler(other+"/charts/widget-1.0.0.tgz", http.StatusFound))
	for _, tc := range []struct {
		name       string
		repository http.Handler
		pass       bool
	}{
		{name: "the index names another server", repository: chartRepository(t, other+"/charts/")},
		{name: "the repository redirects", repository: redirecting},
		{name: "--pass-credentials", repository: chartRepository(t, other+"/charts/"), pass: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			at := chart.Location{Chart: "widget", Version: "1.0.0", Access: login}
			at.Repo, at.PassCredentials = serve(t, withPassword(tc.repository))+"/charts/", tc.pass
			expectVersion(t, at, "1.0.0")
			expect.Equal(t, sent.Load(), tc.pass)
		})
	}
}

func TestBadDownloadsAreRefused(t *testing.T) {
	isolate(t)
	repository := chartRepository(t, "bad/")
	repository.HandleFunc("/charts/bad/widget-1.0.0.tgz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(archive(t, "1.0.0", "description: changed\n"))
	})
	repository.HandleFunc("/charts/bad/widget-1.9.0.tgz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(manifest.MaxSize+1))
	})
	repository.HandleFunc("/login/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	url := serve(t, repository)
	for _, tc := range []struct {
		at   chart.Location
		want string
	}{
		{at: chart.Location{Chart: "widget", Repo: url + "/charts", Version: "1.0.0"}, want: "the repository's index says"},
		{at: chart.Location{Chart: "widget", Repo: url + "/charts", Version: "1.9.0"}, want: "too large"},
		{at: chart.Location{Chart: "widget", Repo: url + "/charts", Version: "newest"}, want: "not a version or a range"},
		{at: chart.Location{Chart: "widget", Repo: url + "/login"}, want: "not the index of a Helm repository"},
		{at: chart.Location{Chart: "widget", Repo: url + "/none?token=" + secret}, want: "404"},
		{at: chart.Location{Chart: url + "/charts/widget-1.0.0.tgz#sha256=" + strings.Repeat("0", 64)}, want: "the pin"},
		{at: chart.Location{Chart: url + "/charts/index.yaml"}, want: "not a Helm chart"},
	} {
		_, err := chart.Open(t.Context(), tc.at)
		expectErrorWithoutSecret(t, err, tc.want)
	}
}

func TestRegistry(t *testing.T) {
	home := isolate(t)
	content := imagetest.Handler()
	public := strings.TrimPrefix(serve(t, content), "http://")
	private := strings.TrimPrefix(serve(t, withPassword(content)), "http://")
	digest := pushChart(t, public+"/widget", "1.0.0")
	imagetest.Push(t, public+"/image:1.0.0", imagetest.Build(t, nil, []imagetest.File{{Name: "a"}}))
	ref := "oci://" + private + "/widget"

	_, err := chart.Open(t.Context(), chart.Location{Chart: ref})
	expect.Error(t, err, "helm registry login")
	expectVersion(t, chart.Location{Chart: ref, Access: login}, "1.0.0")

	saved := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, private,
		base64.StdEncoding.EncodeToString([]byte("me:"+secret)))
	other := chart.Paths{RegistryConfig: filepath.Join(home, "other.json")}
	expect.NoError(t, os.WriteFile(other.RegistryConfig, saved, 0o600))
	expectVersion(t, chart.Location{Chart: ref, Access: chart.Access{Paths: other}}, "1.0.0")
	expect.NoError(t, os.Rename(other.RegistryConfig, filepath.Join(home, "auth.json")))
	expectVersion(t, chart.Location{Chart: ref + ":1.0.0"}, "1.0.0")
	expectVersion(t, chart.Location{Chart: ref + "@" + digest, Version: "1.0.0"}, "1.0.0")
	for _, tc := range []struct {
		at   chart.Location
		want string
	}{
		{at: chart.Location{Chart: ref + ":1.0.0", Version: "2.0.0"}, want: "give only one"},
		{at: chart.Location{Chart: ref + "@" + digest, Version: "2.0.0"}, want: "no version matches"},
		{at: chart.Location{Chart: ref, Version: "2.0.0"}, want: "check the name and the version"},
		{at: chart.Location{Chart: "oci://" + public + "/image"}, want: "not a Helm chart"},
		{at: chart.Location{Chart: "oci://me:" + secret + "@" + public + "/widget"}, want: "write oci://REGISTRY"},
	} {
		_, err := chart.Open(t.Context(), tc.at)
		expectErrorWithoutSecret(t, err, tc.want)
	}
}

func TestChangesOfSkippedVersionsComeFromTheIndex(t *testing.T) {
	isolate(t)
	installed := run(t, files{}.request(t, ""))
	at := chart.Location{Chart: "widget", Repo: serve(t, chartRepository(t, "")) + "/charts"}
	loaded := expectVersion(t, at, published[2])
	output := run(t, chart.Request{Chart: loaded, Name: "op", Previous: &chart.Previous{Chart: installed.Chart}})
	expect.Equal(t, output.PlanNotes(), []string{"Chart 1.9.0, changed: In 1.9.0"})
}

func TestChartThatHelmPushed(t *testing.T) {
	home := isolate(t)
	registry := strings.TrimPrefix(serve(t, withPassword(imagetest.Handler())), "http://")
	packaged := filepath.Join(home, "widget.tgz")
	expect.NoError(t, os.WriteFile(packaged, archive(t, "1.0.0+build.5", ""), 0o600))
	helm(t, "helm", "registry", "login", registry, "--plain-http", "--username", "me", "--password", secret)
	helm(t, "helm", "push", packaged, "oci://"+registry+"/charts", "--plain-http")
	expectVersion(t, chart.Location{Chart: "oci://" + registry + "/charts/widget"}, "1.0.0+build.5")
}
