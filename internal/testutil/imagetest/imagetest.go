// Package imagetest runs a real OCI registry on the loopback interface for tests, and builds images to push to it.
package imagetest

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// File is an entry of a layer. It is a symbolic link if Link is set, and otherwise a regular file.
type File struct{ Name, Content, Link string }

// Handler returns an empty registry that does not log.
func Handler() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// Registry starts a registry that runs until the test ends, and returns its host and port.
func Registry(t testing.TB) string {
	server := httptest.NewServer(Handler())
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Folder returns the files under dir, with prefix in place of dir in their names.
func Folder(t testing.TB, dir, prefix string) []File {
	t.Helper()
	var files []File
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(os.DirFS(dir), file)
		files = append(files, File{Name: path.Join(prefix, file), Content: string(content)})
		return err
	}))
	return files
}

// Build makes an image of layers, the lowest first.
func Build(t testing.TB, labels map[string]string, layers ...[]File) v1.Image {
	t.Helper()
	image, err := mutate.Config(empty.Image, v1.Config{Labels: labels})
	expect.NoError(t, err)
	for _, files := range layers {
		archive := pack(t, files)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(archive)), nil
		})
		expect.NoError(t, err)
		image, err = mutate.AppendLayers(image, layer)
		expect.NoError(t, err)
	}
	return image
}

// Push stores an image or an index under ref, and returns its digest.
func Push(t testing.TB, ref string, content interface {
	remote.Taggable
	Digest() (v1.Hash, error)
},
) string {
	t.Helper()
	reference, err := name.ParseReference(ref)
	expect.NoError(t, err)
	expect.NoError(t, remote.Push(reference, content, remote.WithContext(t.Context())))
	digest, err := content.Digest()
	expect.NoError(t, err)
	return digest.String()
}

func pack(t testing.TB, files []File) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: 0o644, Size: int64(len(file.Content)), Typeflag: tar.TypeReg}
		if file.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		}
		expect.NoError(t, w.WriteHeader(header))
		_, err := io.WriteString(w, file.Content)
		expect.NoError(t, err)
	}
	expect.NoError(t, w.Close())
	return archive.Bytes()
}
