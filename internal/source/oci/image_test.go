package oci_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

type layer = []imagetest.File

func read(t *testing.T, ref, folder string) (map[string]string, error) {
	pulled, err := oci.Puller{}.Open(t.Context(), ref)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	return files, pulled.Walk(oci.Part{Folders: []string{folder}, Limit: 1 << 20}, func(path string, content io.Reader) error {
		data, err := io.ReadAll(content)
		files[path] += string(data)
		return err
	})
}

func TestWalkSeesTheFinishedImage(t *testing.T) {
	ref := imagetest.Registry(t) + "/catalog:latest"
	imagetest.Push(t, ref, imagetest.Build(t, nil,
		layer{{Name: "bin/sh", Link: "/usr/bin/busybox"}, {Name: "etc/mtab", Link: "../../proc/mounts"}, {Name: "configs-old/a.json", Content: "no"}},
		layer{{Name: "configs/a.json", Content: "old"}, {Name: "configs/b.json", Content: "old"}, {Name: "configs/gone/c.json", Content: "old"}, {Name: "configs/emptied/d.json", Content: "old"}, {Name: "/configs/e.json", Content: "kept"}},
		layer{{Name: "./configs/a.json", Content: "new"}, {Name: "configs/.wh.b.json"}, {Name: "configs/.wh.gone"}, {Name: "configs/emptied/.wh..wh..opq"}, {Name: "configs/emptied/f.json", Content: "new"}},
	))
	got, err := read(t, "oci://"+ref, "/configs/")
	if diff := cmp.Diff(map[string]string{"configs/a.json": "new", "configs/e.json": "kept", "configs/emptied/f.json": "new"}, got); err != nil || diff != "" {
		t.Errorf("error %v, files (-want +got):\n%s", err, diff)
	}
}

func TestWalkRefusesUnsafeLayers(t *testing.T) {
	host := imagetest.Registry(t)
	for name, c := range map[string]struct {
		files layer
		want  string
	}{
		"escape":         {layer{{Name: "configs/../../a"}}, "outside the image's root"},
		"escape-by-root": {layer{{Name: "/../a"}}, "outside the image's root"},
		"link":           {layer{{Name: "configs/a.json", Link: "b.json"}}, "link"},
		"linked-folder":  {layer{{Name: "configs", Link: "elsewhere"}}, "link"},
		"twice":          {layer{{Name: "configs/a"}, {Name: "configs/a"}}, "twice"},
		"bomb":           {layer{{Name: "unread", Content: strings.Repeat("\x00", 2<<20)}}, "too large"},
	} {
		imagetest.Push(t, host+"/"+name, imagetest.Build(t, nil, c.files))
		if _, err := read(t, host+"/"+name, "configs"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestIndexIsRecordedByItsDigest(t *testing.T) {
	repository := imagetest.Registry(t) + "/bundle"
	digest := imagetest.Push(t, repository+":1", mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add:        imagetest.Build(t, map[string]string{"a": "b"}, layer{{Name: "a"}}),
		Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "s390x"}},
	}))
	pulled, err := oci.Puller{}.Open(t.Context(), "oci://"+repository+":1")
	if err != nil || pulled.Ref != "oci://"+repository+"@"+digest || pulled.Labels["a"] != "b" {
		t.Errorf("got %+v, %v", pulled, err)
	}
}

func TestTamperedLayerIsRefused(t *testing.T) {
	blob := func(content string) (v1.Image, []byte) {
		built := imagetest.Build(t, nil, layer{{Name: "a", Content: content}})
		layers, _ := built.Layers()
		compressed, _ := layers[0].Compressed()
		data, _ := io.ReadAll(compressed)
		return built, data
	}
	good, goodLayer := blob("good")
	_, otherLayer := blob("gold")
	registry := imagetest.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		registry.ServeHTTP(answer, r)
		if bytes.Equal(answer.Body.Bytes(), goodLayer) {
			_, _ = w.Write(otherLayer)
			return
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	defer server.Close()
	ref := server.Listener.Addr().String() + "/bundle"
	imagetest.Push(t, ref, good)
	if _, err := read(t, ref, ""); err == nil {
		t.Error("a layer with another digest was accepted")
	}
}

func TestUsersCredentialsAreUsed(t *testing.T) {
	registry := imagetest.Handler()
	open := httptest.NewServer(registry)
	defer open.Close()
	imagetest.Push(t, open.Listener.Addr().String()+"/private", imagetest.Build(t, nil, layer{{Name: "a.json", Content: "b"}}))
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	defer guarded.Close()
	host, dir := guarded.Listener.Addr().String(), t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	for password, works := range map[string]bool{"wrong": false, "hunter2": true} {
		config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
		if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		files, err := read(t, host+"/private", "")
		if works && files["a.json"] != "b" || !works && !strings.Contains(fmt.Sprint(err), "docker login") {
			t.Errorf("with the password %s: %v, %v", password, files, err)
		}
	}
	if _, err := read(t, "oci://me:hunter2@"+host+"/private", ""); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
