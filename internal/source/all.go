package source

import (
	"context"
	"slices"

	"opgrade.dev/opgrade/internal/release"
)

// All is Objects for what is judged and never applied. It allows a name to be used twice, as it
// is in a folder of examples, or in the manifests of several clusters.
func (r Reader) All(ctx context.Context, refs ...string) ([]*release.Object, error) {
	sources, err := r.readAll(ctx, refs)
	if err != nil {
		return nil, err
	}
	var objects []*release.Object
	seen := map[release.ID]*release.Object{}
	for _, e := range slices.Concat(sources...) {
		if first := seen[release.IDOf(e.object)]; first == nil || !sameContent(first, e.object) {
			seen[release.IDOf(e.object)] = e.object
			objects = append(objects, e.object)
		}
	}
	return objects, nil
}
