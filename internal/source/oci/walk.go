package oci

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// A layer uses these file names to delete one file, or a folder's whole content, from the layers below it.
const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// Part selects the part of an image to read.
type Part struct {
	// Folders are the folders to read. Links and devices outside them are ignored, because base images contain many.
	Folders []string
	// Limit is the maximum total size in bytes of the unpacked layers.
	Limit int64
}

// Walk calls visit for each file in part of the image's final file system, upper layers first. Paths are relative to
// the image's root. A path that escapes the root is an error, and so is a link or device within part. A layer's digest
// is verified only at the end of the layer, so do not act on any content until Walk has returned.
//
// Walk does not use mutate.Extract, which silently drops some links and has no size limit.
func (i *Image) Walk(part Part, visit func(path string, content io.Reader) error) error {
	w := walker{
		visit:    visit,
		unpacked: manifest.NewBudget(part.Limit), declared: manifest.NewBudget(part.Limit),
		hidden: map[string]bool{},
	}
	for _, folder := range part.Folders {
		w.folders = append(w.folders, path.Clean("/"+folder))
	}
	for _, layer := range slices.Backward(i.layers) {
		if err := w.layer(layer); err != nil {
			return fmt.Errorf("%s: %w", i.Ref, err)
		}
	}
	return nil
}

type walker struct {
	folders []string
	visit   func(string, io.Reader) error
	// unpacked counts the bytes actually read. declared counts the sizes in the tar headers, which rejects a
	// decompression bomb or a sparse file before it is unpacked.
	unpacked, declared *manifest.Budget
	// hidden holds the paths that upper layers replaced, deleted or emptied.
	hidden map[string]bool
}

func (w *walker) layer(layer v1.Layer) error {
	stream, err := layer.Uncompressed()
	if err != nil {
		return explain(err)
	}
	defer stream.Close()
	limited := w.unpacked.Reader(stream)
	archive := tar.NewReader(limited)
	hides := map[string]bool{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("reading a layer: %w", err)
		}
		if err := w.entry(header, archive, hides); err != nil {
			return err
		}
	}
	maps.Copy(w.hidden, hides)
	// The rest is read only to verify the digest. It is padding, so it gets far less room than a base image does.
	_, err = io.Copy(io.Discard, manifest.NewBudget(manifest.MaxSize).Reader(limited))
	return err
}

// entry handles one tar entry, and records in hides the paths that the entry hides in lower layers.
func (w *walker) entry(header *tar.Header, content io.Reader, hides map[string]bool) error {
	relative := path.Clean(strings.TrimLeft(strings.ReplaceAll(header.Name, `\`, "/"), "/"))
	if relative == ".." || strings.HasPrefix(relative, "../") {
		return fmt.Errorf("a layer holds the path %q, which is outside the image's root; do not trust this image",
			header.Name)
	}
	if err := w.declared.Spend(max(header.Size, 0)); err != nil {
		return fmt.Errorf("%q: %w", relative, err)
	}
	name := path.Join("/", relative)
	inside := slices.ContainsFunc(w.folders, func(folder string) bool { return within(name, folder) })
	above := slices.ContainsFunc(w.folders, func(folder string) bool { return within(folder, name) })
	switch base := path.Base(name); {
	case header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader:
	case base == opaqueWhiteout:
		hides[path.Dir(name)] = true
	case strings.HasPrefix(base, whiteoutPrefix):
		hides[path.Join(path.Dir(name), base[len(whiteoutPrefix):])] = true
	case !inside && !above, w.isHidden(name):
	case header.Typeflag != tar.TypeReg:
		return fmt.Errorf("%q is a link or a device, which is refused; build the image with plain files", relative)
	case hides[name]:
		return fmt.Errorf("%q is twice in one layer; build the image again", relative)
	default:
		hides[name] = true
		if inside {
			return w.visit(relative, content)
		}
	}
	return nil
}

func (w *walker) isHidden(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if w.hidden[name] {
			return true
		}
	}
	return w.hidden[name]
}

func within(name, folder string) bool {
	return folder == "/" || name == folder || strings.HasPrefix(name, folder+"/")
}
