package catalog

import (
	"context"
	"sync"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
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
		return b.Render(ctx, env)
	})
}
