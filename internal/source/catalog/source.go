package catalog

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// BundleSource returns the source of the bundle with this name. The bundle is loaded with ctx when it is first
// rendered, and not again.
func (p *Package) BundleSource(ctx context.Context, name string) source.Source {
	load := sync.OnceValues(func() (*bundle.Bundle, error) { return p.Bundle(ctx, name) })
	return source.Func(func(ctx context.Context, env source.Environment) (source.Rendered, error) {
		b, err := load()
		if err != nil {
			return source.Rendered{}, err
		}
		rendered, err := b.Render(ctx, env)
		rendered.Release.Origin.Catalog = p.location
		return rendered, err
	})
}

// locationOf returns where a later run, in any folder, finds a catalog's current content. Unlike Source, it keeps an
// image's tag. It is empty for a catalog that cannot be read again, such as a pipe.
func locationOf(ref string) string {
	location := manifest.Name(ref)
	if oci.IsRef(location) || manifest.IsURL(location) {
		return location
	}
	if info, err := os.Stat(location); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return ""
	}
	location, _ = filepath.Abs(location) // Without a working folder, the location is unknown.
	return location
}
