package oci_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

// registryWith returns the handler of a registry that holds one image under the name, and that image's digest.
func registryWith(t *testing.T, name string) (http.Handler, string) {
	t.Helper()
	registry := imagetest.Handler()
	return registry, imagetest.Push(t, serve(t, registry)+"/"+name, imagetest.Build(t, nil, layer{{Name: "a.json"}}))
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestResolveSendsOneHeadToTheMirror(t *testing.T) {
	registry, digest := registryWith(t, "copy/catalog:1")
	var requests []string
	mirror := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			requests = append(requests, r.Method+" "+r.URL.Path)
		}
		registry.ServeHTTP(w, r)
	}))
	origin := imagetest.Registry(t)
	puller := oci.Puller{Mirrors: kube.Mirrors{origin: mirror + "/copy"}}
	want := "oci://" + origin + "/catalog@" + digest
	for _, ref := range []string{"oci://" + origin + "/catalog:1", want} {
		resolved, err := puller.Resolve(t.Context(), ref)
		expect.NoError(t, err)
		expect.Equal(t, resolved, want)
	}
	expect.Equal(t, requests, []string{"HEAD /v2/copy/catalog/manifests/1"})

	image, err := puller.Open(t.Context(), want)
	expect.NoError(t, err)
	expect.Equal(t, image.Ref, want)
	_, err = puller.Resolve(t.Context(), origin+"/catalog:2")
	expect.Error(t, err, "from the mirror "+mirror+"/copy/catalog:2", "check the name and the tag")
}

func TestPrivateCA(t *testing.T) {
	registry, _ := registryWith(t, "bundle:1")
	server := httptest.NewUnstartedServer(registry)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ref, puller := server.Listener.Addr().String()+"/bundle:1", oci.Puller{}
	_, err := puller.Open(t.Context(), ref)
	expect.Error(t, err, "--ca-file")

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	puller.CAFile = writeFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(authority))
	_, err = puller.Open(t.Context(), ref)
	expect.NoError(t, err)
}

func TestPodmanLoginCountsBesideDockers(t *testing.T) {
	registry, _ := registryWith(t, "team/bundle:1")
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	for name, c := range map[string]struct {
		file, scope string
		works       bool
	}{
		"the runtime folder": {file: "run/containers/auth.json", scope: host, works: true},
		"the home folder":    {file: ".config/containers/auth.json", scope: host, works: true},
		"a named file":       {file: "named.json", scope: host, works: true},
		"a namespace":        {file: "named.json", scope: host + "/team", works: true},
		"another namespace":  {file: "named.json", scope: host + "/tea"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for variable, value := range map[string]string{
				"HOME": "~", "DOCKER_CONFIG": "~/.docker", "XDG_RUNTIME_DIR": "~/run", "XDG_CONFIG_HOME": "",
				"REGISTRY_AUTH_FILE": "~/named.json",
			} {
				t.Setenv(variable, strings.Replace(value, "~", home, 1))
			}
			writeFile(t, filepath.Join(home, ".docker", "config.json"), "{}")
			login := base64.StdEncoding.EncodeToString([]byte("me:hunter2"))
			writeFile(t, filepath.Join(home, c.file), fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, c.scope, login))
			if _, err := (oci.Puller{}).Open(t.Context(), host+"/team/bundle:1"); (err == nil) != c.works {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAFolderThatCannotBeSearchedHoldsNoLogin(t *testing.T) {
	registry, _ := registryWith(t, "bundle:1")
	notAFolder := filepath.Join(t.TempDir(), "file")
	writeFile(t, notAFolder, "")
	t.Setenv("XDG_RUNTIME_DIR", notAFolder)
	if _, err := (oci.Puller{}).Open(t.Context(), serve(t, registry)+"/bundle:1"); err != nil {
		t.Error(err)
	}
}
