package catalog

import (
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/source/bundle"
)

// BundleImage is like Bundle, but ignores the objects that the catalog embeds, as OLM v1 does.
func (p *Package) BundleImage(ctx context.Context, name string) (*bundle.Bundle, error) {
	imageOnly := *p
	if l := p.bundles[name]; l != nil {
		if l.image == "" {
			return nil, fmt.Errorf("%s: the catalog names no image for %s; tell its publisher", p.source, name)
		}
		pulled := *l
		pulled.embedded, pulled.objects = false, nil
		imageOnly.bundles = map[string]*listing{name: &pulled}
	}
	return imageOnly.Bundle(ctx, name)
}

// ListsRequirements reports whether the catalog says that a bundle depends on other packages or their APIs.
func (p *Package) ListsRequirements(name string) bool {
	return p.bundles[name] != nil && len(p.bundles[name].requirements) > 0
}
