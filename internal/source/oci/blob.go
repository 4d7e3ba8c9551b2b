package oci

import (
	"context"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// Manifest returns an artifact's manifest exactly as the registry has it, so that its hash is the artifact's digest.
func (c Client) Manifest(ctx context.Context, reference name.Reference) ([]byte, error) {
	descriptor, err := remote.Get(reference, c.options(ctx)...)
	if err != nil {
		return nil, err
	}
	return descriptor.Manifest, nil
}

// Blob downloads a layer, and verifies its digest.
func (c Client) Blob(ctx context.Context, reference name.Digest) ([]byte, error) {
	layer, err := remote.Layer(reference, c.options(ctx)...)
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(manifest.NewBudget(manifest.MaxSize).Reader(content))
}
