// Package oci reads files from OCI images, using the user's registry credentials. It streams the layers and writes
// nothing to disk. Start with Puller.Open and Image.Walk.
package oci

import (
	"context"
	"errors"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// Scheme marks a source as an image.
const Scheme = "oci://"

// IsRef reports whether a source is an image.
func IsRef(ref string) bool { return strings.HasPrefix(strings.ToLower(ref), Scheme) }

// Name returns a source's image name, without the oci:// prefix, and whether the source is an image.
func Name(ref string) (string, bool) {
	if !IsRef(ref) {
		return ref, false
	}
	return ref[len(Scheme):], true
}

// Image is an image that has been resolved to a digest. Its layers are not downloaded until Walk is called.
type Image struct {
	// Ref is oci://REPOSITORY@DIGEST.
	Ref    string
	Labels map[string]string
	layers []v1.Layer
}

// Open resolves an image reference, with or without the oci:// prefix. ctx also applies to later calls of Walk.
func (p Puller) Open(ctx context.Context, ref string) (*Image, error) {
	at, err := p.locate(ref)
	if err != nil {
		return nil, err
	}
	options, err := p.options(ctx)
	if err != nil {
		return nil, err
	}
	image, err := open(at, options)
	if err != nil {
		return nil, at.explain(err)
	}
	return image, nil
}

func open(at location, options []remote.Option) (*Image, error) {
	descriptor, err := remote.Get(at.pulled, options...)
	if err != nil {
		return nil, err
	}
	content, err := anyPlatform(descriptor)
	if err != nil {
		return nil, err
	}
	document, err := content.Manifest()
	if err != nil {
		return nil, err
	}
	if size := document.Config.Size; size < 0 || size > manifest.MaxSize {
		return nil, manifest.TooLargeError{Limit: manifest.MaxSize}
	}
	config, err := content.ConfigFile()
	if err != nil {
		return nil, err
	}
	layers, err := content.Layers()
	return &Image{
		Ref:    at.withDigest(descriptor.Digest.String()),
		Labels: config.Config.Labels,
		layers: layers,
	}, err
}

// anyPlatform returns the image itself, or the first image of a multi-platform index. The files that opgrade reads are
// the same on every platform, and the index may not include the local one.
func anyPlatform(descriptor *remote.Descriptor) (v1.Image, error) {
	if !descriptor.MediaType.IsIndex() {
		return descriptor.Image()
	}
	index, err := descriptor.ImageIndex()
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, child := range manifest.Manifests {
		attestation := child.Platform != nil && child.Platform.OS == "unknown"
		if child.MediaType.IsImage() && !attestation {
			return index.Image(child.Digest)
		}
	}
	return nil, errors.New("the index holds no image")
}
