package oci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// ErrNoLayer means that an artifact has no layer of the wanted type.
var ErrNoLayer = errors.New("the artifact has no layer of the right type")

// Client reads artifacts that are one file, such as Helm charts.
type Client struct {
	Transport http.RoundTripper
	// PlainHTTP allows a registry without TLS.
	PlainHTTP bool
	// Keychain is asked for credentials before Docker's and podman's logins are.
	Keychain authn.Keychain
}

func (c Client) options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithUserAgent("opgrade"),
		remote.WithAuthFromKeychain(authn.NewMultiKeychain(c.Keychain, usersLogins())),
		remote.WithTransport(manifest.WithStallTimeout(registryTransport{c.Transport, c.PlainHTTP})),
	}
}

// Tags lists the tags of a repository.
func (c Client) Tags(ctx context.Context, repository name.Repository) ([]string, error) {
	return remote.List(repository, c.options(ctx)...)
}

// Layer downloads the first layer that has one of the media types, and verifies its digest.
func (c Client) Layer(ctx context.Context, reference name.Reference, mediaTypes ...string) ([]byte, error) {
	descriptor, err := remote.Get(reference, c.options(ctx)...)
	if err != nil {
		return nil, err
	}
	artifact, err := anyPlatform(descriptor)
	if err != nil {
		return nil, err
	}
	document, err := artifact.Manifest()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(document.Layers, func(layer v1.Descriptor) bool {
		return slices.Contains(mediaTypes, string(layer.MediaType))
	})
	if i < 0 {
		return nil, ErrNoLayer
	}
	if document.Layers[i].Size > manifest.MaxSize {
		return nil, manifest.TooLargeError{Limit: manifest.MaxSize}
	}
	layer, err := artifact.LayerByDigest(document.Layers[i].Digest)
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(manifest.NewBudget(manifest.MaxSize).Reader(content))
	if err != nil {
		return nil, fmt.Errorf("downloading the layer: %w", err)
	}
	return data, nil
}
