package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// maxUnwantedSize limits the embedded objects that a Snapshot keeps for packages that nobody has asked for yet.
const maxUnwantedSize = 4 << 20

// Snapshot is one read of a catalog that serves the users of all its packages. It is safe for concurrent use.
type Snapshot struct {
	Catalog
	digests map[string]string
}

// Snapshot reads a catalog like Read. It also keeps as many embedded objects as fit in memory, with most of the room
// going to the wanted packages, so that their bundles load without another read.
func (r Reader) Snapshot(ctx context.Context, ref string, wanted map[string]bool) (*Snapshot, error) {
	type bundleKey struct{ pkg, name string }
	objects, hashes := map[bundleKey][]bundle.Property{}, map[string]hash.Hash{}
	room := map[bool]*manifest.Budget{
		true: manifest.NewBudget(maxEmbeddedSize), false: manifest.NewBudget(maxUnwantedSize),
	}

	c := newCollector(r.Puller, "")
	c.observe = func(r record) {
		if hashes[r.Package] == nil {
			hashes[r.Package] = sha256.New()
		}
		r.writeTo(hashes[r.Package])
		if r.Schema != bundleSchema {
			return
		}
		if embedded := r.listing().objects; room[wanted[r.Package]].Spend(sizeOf(embedded)) == nil {
			objects[bundleKey{r.Package, r.Name}] = embedded
		}
	}
	if err := c.read(ctx, ref); err != nil {
		return nil, err
	}
	s := &Snapshot{Catalog: Catalog{Source: c.source}, digests: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(c.drafts)) {
		p := c.finish(name)
		for csv, l := range p.bundles {
			l.objects = objects[bundleKey{name, csv}]
		}
		s.Packages, s.digests[name] = append(s.Packages, p), hex.EncodeToString(hashes[name].Sum(nil))
	}
	return s, nil
}

// Package returns one package, and a digest that changes whenever the catalog says anything new about that package.
func (s *Snapshot) Package(name string) (_ *Package, digest string, _ error) {
	i := slices.IndexFunc(s.Packages, func(p *Package) bool { return p.Name == name })
	if i < 0 {
		return nil, "", fmt.Errorf("%s: no package %q; `opgrade catalog list` shows those it has", s.Source, name)
	}
	return s.Packages[i], s.digests[name], nil
}

// writeTo adds the record to a hash. The properties are most of a catalog, so they are not encoded again.
func (r record) writeTo(h hash.Hash) {
	for _, p := range r.Properties {
		h.Write([]byte(p.Type))
		h.Write(p.Value)
	}
	r.Properties = nil
	_ = json.NewEncoder(h).Encode(r) // A record holds only strings.
}
