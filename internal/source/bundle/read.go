package bundle

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

const (
	manifestsFolder     = "manifests"
	metadataFolder      = "metadata"
	packageAnnotation   = "operators.operatorframework.io.bundle.package.v1"
	mediaTypeAnnotation = "operators.operatorframework.io.bundle.mediatype.v1"
	// maxImageSize limits a bundle's unpacked layers, which may include a base image.
	maxImageSize = 2 << 30
)

// Is reports whether ref names a bundle: an image, or a folder with metadata/annotations.yaml.
func Is(ref string) bool {
	if oci.IsRef(ref) {
		return true
	}
	if ref == "" { // An empty path would mean the working directory.
		return false
	}
	entries, _ := os.ReadDir(filepath.Join(manifest.Path(ref), metadataFolder))
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return isAnnotations(e.Name()) })
}

func isAnnotations(file string) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Base(file)), "annotations.") && manifest.IsManifest(file)
}

// Read reads the bundle in a folder, or in oci://IMAGE.
func Read(ctx context.Context, puller oci.Puller, ref string) (*Bundle, error) {
	if oci.IsRef(ref) {
		return Pull(ctx, puller, ref, nil)
	}
	ref = manifest.Path(ref)
	metadata, err := manifest.ReadFolder(ctx, filepath.Join(ref, metadataFolder))
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w", ref, err)
	}
	manifests, err := manifest.ReadFolder(ctx, filepath.Join(ref, manifestsFolder))
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w", ref, err)
	}
	return fromFiles(ref, manifests, metadata, nil)
}

// Pull reads the bundle in an image. properties come from a catalog, and are added to the bundle's own.
func Pull(ctx context.Context, puller oci.Puller, ref string, properties []Property) (*Bundle, error) {
	ctx, cancel := context.WithTimeout(ctx, manifest.DownloadTimeout)
	defer cancel()
	pulled, err := puller.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	folders := map[string][]manifest.File{}
	part := oci.Part{Folders: []string{manifestsFolder, metadataFolder}, Limit: maxImageSize}
	budget := manifest.NewBudget(manifest.MaxSize)
	err = pulled.Walk(part, func(name string, content io.Reader) error {
		if !manifest.IsManifest(name) || manifest.IsHidden(name) {
			return nil
		}
		data, err := io.ReadAll(budget.Reader(content))
		folder, _, _ := strings.Cut(name, "/")
		folders[folder] = append(folders[folder], manifest.File{Name: pulled.Ref + ": " + name, Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, files := range folders {
		slices.SortFunc(files, func(a, b manifest.File) int { return strings.Compare(a.Name, b.Name) })
	}
	return fromFiles(pulled.Ref, folders[manifestsFolder], folders[metadataFolder], properties)
}

// metadata is the content of any file in metadata/. OLM identifies these files by their content, not by their names.
type metadata struct {
	Annotations  map[string]any `json:"annotations"`
	Dependencies []Property     `json:"dependencies"`
	Properties   []Property     `json:"properties"`
}

func fromFiles(name string, manifests, metadataFiles []manifest.File, properties []Property) (*Bundle, error) {
	all, ignored, err := readMetadata(metadataFiles)
	if err != nil {
		return nil, err
	}
	if mediaType, stated := all.Annotations[mediaTypeAnnotation]; stated && mediaType != "registry+v1" {
		return nil, fmt.Errorf("%s: the bundle's media type is %v, and only registry+v1 is supported", name, mediaType)
	}
	packageName, _ := all.Annotations[packageAnnotation].(string)
	b, err := FromManifests(name, packageName, manifests, slices.Concat(all.Properties, properties))
	if err != nil {
		return nil, err
	}
	b.ignored = append(b.ignored, ignored...)
	return b, nil
}

// readMetadata merges the metadata files, and converts dependencies to the equivalent catalog properties. Like OLM, it
// passes over a malformed file other than the annotations.
func readMetadata(files []manifest.File) (all metadata, ignored []source.Ignored, _ error) {
	for _, file := range files {
		for document, err := range manifest.Documents(file.Name, bytes.NewReader(file.Data)) {
			part := metadata{Annotations: all.Annotations}
			if err == nil {
				err = document.Into(&part)
			}
			if err != nil && isAnnotations(file.Name) {
				return metadata{}, nil, err
			} else if err != nil {
				ignored = append(ignored, source.Ignored{What: err.Error() + "; any dependencies in it are not checked"})
				continue
			}
			all.Annotations, all.Properties = part.Annotations, append(all.Properties, part.Properties...)
			for _, dependency := range part.Dependencies {
				if !dependency.IsRequirement() {
					dependency.Type += ".required"
				}
				all.Properties = append(all.Properties, dependency)
			}
		}
	}
	return all, ignored, nil
}
