package catalog

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/source"
)

// ImagesOfDependencies returns the images of the bundles that a version of the package needs on a cluster that has no
// operator yet.
func (p *Package) ImagesOfDependencies(ctx context.Context, channel *Channel, version string) ([]string, error) {
	entry, err := channel.Entry(version)
	if err != nil {
		return nil, err
	}
	whole, err := p.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	root := Choice{Package: p, Channel: channel, Entry: entry}
	empty := Cluster{Serves: func(schema.GroupVersionKind) bool { return false }}
	chosen, err := whole.Dependencies(root, empty, func(c Choice) (source.Dependencies, error) {
		b, err := c.Package.Bundle(ctx, c.Name)
		if err != nil {
			return source.Dependencies{}, err
		}
		return *b.Requirements.Dependencies(), nil
	})
	if err != nil {
		return nil, fmt.Errorf("choosing dependencies: %w; without a cluster, list each package by itself", err)
	}
	var images []string
	for _, c := range chosen {
		needed, err := c.Package.Images(ctx, c.Name)
		if err != nil {
			return nil, err
		}
		images = append(images, needed...)
	}
	return images, nil
}
