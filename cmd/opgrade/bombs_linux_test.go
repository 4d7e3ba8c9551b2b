//go:build !race

// The race detector's own memory does not fit under the cap.

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

const (
	configMap   = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
	annotations = "annotations: {operators.operatorframework.io.bundle.package.v1: widget}\n"
)

// aliasBomb has ten levels, each of which names the one below ten times in the given form.
func aliasBomb(form string) string {
	var text strings.Builder
	text.WriteString(configMap + "level0: &level0 {key: value}\n")
	for level := 1; level <= 10; level++ {
		aliases := strings.Repeat(fmt.Sprintf("*level%d, ", level-1), 10)
		fmt.Fprintf(&text, "level%d: &level%[1]d "+form+"\n", level, aliases)
	}
	return text.String()
}

// stringBomb expands to 5 GB from only a few nodes. YAML parsers limit only the number of nodes.
func stringBomb() string {
	return configMap + "long: &long " + strings.Repeat("x", 500_000) + "\ncopies: [" + strings.Repeat("*long, ", 10_000) + "]\n"
}

func nested(opening, closing string, levels int) string {
	return strings.Repeat(opening, levels) + "1" + strings.Repeat(closing, levels)
}

// gzipBomb packs head and then mebibytes of filler. A gzip stream may have many members, so one is packed and repeated.
func gzipBomb(t *testing.T, head []byte, filler byte, mebibytes int) []byte {
	t.Helper()
	pack := func(data []byte) []byte {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(data)
		expect.NoError(t, err)
		expect.NoError(t, w.Close())
		return packed.Bytes()
	}
	return append(pack(head), bytes.Repeat(pack(bytes.Repeat([]byte{filler}, 1<<20)), mebibytes)...)
}

// serveGzip returns the URL of a body that is sent with gzip encoding.
func serveGzip(t *testing.T, body []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(body) // opgrade hangs up at its limit.
	}))
	t.Cleanup(server.Close)
	return server.URL + "/bomb.yaml"
}

// tarHeader is the start of an archive whose first file has the given size.
func tarHeader(t *testing.T, name string, mebibytes int64) []byte {
	t.Helper()
	var header bytes.Buffer
	expect.NoError(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Size: mebibytes << 20, Typeflag: tar.TypeReg}))
	return header.Bytes()
}

// pushLayer pushes an image of one layer that is packed already, and returns it as a source.
func pushLayer(t *testing.T, packed []byte) string {
	t.Helper()
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(packed, types.DockerLayer))
	expect.NoError(t, err)
	ref := imagetest.Registry(t) + "/bomb:v1"
	imagetest.Push(t, ref, image)
	return "oci://" + ref
}

func pushFiles(t *testing.T, files ...imagetest.File) string {
	t.Helper()
	ref := imagetest.Registry(t) + "/bomb:v1"
	imagetest.Push(t, ref, imagetest.Build(t, nil, files))
	return "oci://" + ref
}

// folder writes files, by their relative paths, into a new folder.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func file(t *testing.T, name, content string) string {
	t.Helper()
	return filepath.Join(folder(t, map[string]string{name: content}), name)
}

// endless is a reader that repeats one byte forever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}
