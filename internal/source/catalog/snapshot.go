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
	c := newCollector(r.Puller, "")
	c.contents = newContents(wanted)
	if err := c.read(ctx, ref); err != nil {
		return nil, err
	}
	s := &Snapshot{Catalog: Catalog{Source: c.source}, digests: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(c.drafts)) {
		p := c.finish(name)
		for csv, l := range p.bundles {
			l.objects = c.contents.objects[bundleKey{name, csv}]
		}
		s.Packages, s.digests[name] = append(s.Packages, p), hex.EncodeToString(c.contents.hashes[name].Sum(nil))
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

// contents is what a Snapshot keeps of a catalog besides its graph.
type contents struct {
	wanted map[string]bool
	// wantedRoom and otherRoom limit the embedded objects of the wanted packages and of the others.
	wantedRoom, otherRoom *manifest.Budget
	objects               map[bundleKey][]bundle.Property
	// hashes covers the records of each package.
	hashes map[string]hash.Hash
}

type bundleKey struct{ pkg, name string }

func newContents(wanted map[string]bool) *contents {
	return &contents{
		wanted: wanted, wantedRoom: manifest.NewBudget(maxEmbeddedSize), otherRoom: manifest.NewBudget(maxUnwantedSize),
		objects: map[bundleKey][]bundle.Property{}, hashes: map[string]hash.Hash{},
	}
}

func (c *contents) add(r record) {
	if c.hashes[r.Package] == nil {
		c.hashes[r.Package] = sha256.New()
	}
	r.writeTo(c.hashes[r.Package])
	if r.Schema != bundleSchema {
		return
	}
	room := c.otherRoom
	if c.wanted[r.Package] {
		room = c.wantedRoom
	}
	if embedded := r.listing().objects; room.Spend(sizeOf(embedded)) == nil {
		c.objects[bundleKey{r.Package, r.Name}] = embedded
	}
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
