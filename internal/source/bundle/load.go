package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// Loader reads sources that may be manifests, one bundle, or one bundle plus manifests.
type Loader struct {
	Manifests manifest.Reader
	Puller    oci.Puller
}

// Load reads one release from the sources.
func (l Loader) Load(ctx context.Context, options Options, refs ...string) (source.Rendered, error) {
	first := slices.IndexFunc(refs, Is)
	if first < 0 {
		if len(options.WatchNamespaces) > 0 {
			return source.Rendered{}, errors.New("--watch-namespace applies only to a bundle, and no source is one")
		}
		manifests, err := l.Manifests.Release(ctx, refs...)
		return source.Rendered{Release: manifests}, err
	}
	others := slices.Delete(slices.Clone(refs), first, first+1)
	if second := slices.IndexFunc(others, Is); second >= 0 {
		return source.Rendered{}, fmt.Errorf("%s and %s are both bundles, and a release is one version of one operator; "+
			"give one",
			manifest.Name(refs[first]), manifest.Name(others[second]))
	}
	b, err := source.Cached(l.Manifests.Cache, fmt.Sprint(refs[first], l.Puller.Mirrors), func() (*Bundle, error) {
		return Read(ctx, l.Puller, refs[first])
	})
	if err != nil {
		return source.Rendered{}, err
	}
	rendered, err := Render(b, options)
	if err != nil || len(others) == 0 {
		return rendered, err
	}
	manifests, err := l.Manifests.Release(ctx, others...)
	if err != nil {
		return source.Rendered{}, err
	}
	rendered.Release, err = join(rendered.Release, manifests)
	return rendered, err
}

func join(bundled, manifests source.Release) (source.Release, error) {
	index := kube.Index(bundled.Objects)
	for _, o := range manifests.Objects {
		if id := kube.IDOf(o); index[id] != nil {
			return source.Release{}, fmt.Errorf("%s appears twice, in the bundle %s and in %s; remove the second",
				id, bundled.Source, manifests.Source)
		}
	}
	bundled.Source += ", " + manifests.Source
	bundled.Objects = slices.Concat(bundled.Objects, manifests.Objects)
	bundled.Hooks = slices.Concat(bundled.Hooks, manifests.Hooks)
	bundled.Unverified, bundled.EmptyFiles = manifests.Unverified, manifests.EmptyFiles
	return bundled, nil
}
