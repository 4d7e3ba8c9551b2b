// Package oci reads files from OCI images, using the user's registry credentials. It streams the layers and writes
// nothing to disk. Start with Open and Image.Walk.
package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// Scheme marks a source as an image.
const Scheme = "oci://"

// IsRef reports whether a source is an image.
func IsRef(ref string) bool { return strings.HasPrefix(strings.ToLower(ref), Scheme) }

// Image is an image that has been resolved to a digest. Its layers are not downloaded until Walk is called.
type Image struct {
	// Ref is oci://REPOSITORY@DIGEST.
	Ref    string
	Labels map[string]string
	layers []v1.Layer
}

// Open resolves an image reference, with or without the oci:// prefix. ctx also applies to later calls of Walk.
func Open(ctx context.Context, ref string) (*Image, error) {
	if IsRef(ref) {
		ref = ref[len(Scheme):]
	}
	reference, err := name.ParseReference(ref)
	if err != nil {
		// The message omits ref and err, because the most common cause is a password in the reference.
		return nil, errors.New("not an image reference: write oci://REGISTRY/REPOSITORY:TAG or @DIGEST in lower case, " +
			"and keep credentials in docker login")
	}
	image, err := resolve(ctx, reference)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", Scheme, ref, explain(err))
	}
	return image, nil
}

func resolve(ctx context.Context, reference name.Reference) (*Image, error) {
	descriptor, err := remote.Get(reference, remote.WithContext(ctx), remote.WithUserAgent("opgrade"),
		remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(manifest.WithStallTimeout(remote.DefaultTransport)))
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
		Ref:    Scheme + reference.Context().Digest(descriptor.Digest.String()).Name(),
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

// explain adds advice to a registry's authorization and not-found errors.
func explain(err error) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Errorf("%w; check the name, and log in to the registry with docker login", err)
		case http.StatusNotFound:
			return fmt.Errorf("%w; check the name and the tag", err)
		}
	}
	return err
}
