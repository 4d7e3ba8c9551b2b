package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

const (
	// maxGraphSize limits the memory used for names and edges, and thereby the number of documents.
	maxGraphSize = 256 << 20
	// recordOverhead estimates the memory that a document or an entry takes in addition to its text.
	recordOverhead = 256
	// maxEmbeddedSize limits the embedded objects kept in memory. The rest are read again when needed.
	maxEmbeddedSize = 16 << 20
)

// collector groups a catalog's documents into packages. The documents can come in any order.
type collector struct {
	// wanted is the one package to keep, or empty for all.
	wanted          string
	puller          oci.Puller
	ref, source     string
	drafts          map[string]*draft
	graph, embedded *manifest.Budget
	sawPackage      bool
	// contents is set only for a Snapshot.
	contents *contents
}

// draft is a package whose documents are still being read.
type draft struct {
	Package
	defined      bool
	channels     map[string]*Channel
	deprecations map[reference]string
}

func newCollector(puller oci.Puller, wanted string) *collector {
	return &collector{
		wanted: wanted, puller: puller, drafts: map[string]*draft{},
		graph: manifest.NewBudget(maxGraphSize), embedded: manifest.NewBudget(maxEmbeddedSize),
	}
}

func (c *collector) read(ctx context.Context, ref string) (err error) {
	start := func() visitor {
		if c.sawPackage {
			earlier := c.contents
			if *c = *newCollector(c.puller, c.wanted); earlier != nil {
				c.contents = newContents(earlier.wanted)
			}
		}
		return c.add
	}
	if c.ref, err = stream(ctx, c.puller, ref, start); err != nil {
		return err
	}
	if c.source = manifest.Name(c.ref); !c.sawPackage {
		return fmt.Errorf("%s: the catalog is empty: it has no olm.package, olm.channel or olm.bundle; "+
			"check that this is a file-based catalog", c.source)
	}
	return nil
}

func (c *collector) add(document manifest.Document) error {
	r, err := parse(document)
	if err != nil {
		return err
	}
	size := int64(recordOverhead)
	c.sawPackage = c.sawPackage || r.isKnown()
	if r.isKnown() && (c.wanted == "" || c.wanted == r.Package) {
		size += c.keep(r)
		if c.contents != nil {
			c.contents.add(r)
		}
	}
	if err := c.graph.Spend(size); err != nil {
		return fmt.Errorf("%s: the catalog's graph is %w", document, err)
	}
	return nil
}

// keep adds r to its package, and returns an estimate of the memory that this takes.
func (c *collector) keep(r record) int64 {
	d := c.drafts[r.Package]
	if d == nil {
		d = &draft{
			Package:  Package{Name: r.Package, bundles: map[string]*listing{}},
			channels: map[string]*Channel{}, deprecations: map[reference]string{},
		}
		c.drafts[r.Package] = d
	}
	size := int64(len(r.Package) + len(r.Name) + len(r.DefaultChannel) + len(r.Image))
	for _, e := range r.Entries {
		size += int64(recordOverhead + len(e.Name+e.Replaces+e.SkipRange+e.Message+e.Reference.Name+strings.Join(e.Skips, "")) + 16*len(e.Skips))
	}
	switch {
	case r.malformed != nil:
		d.Problem = cmp.Or(d.Problem, r.malformed.Error())
	case r.Schema == packageSchema:
		if d.defined {
			d.Problem = "it is defined twice"
		}
		d.defined, d.DefaultChannel = true, r.DefaultChannel
	case r.Schema == channelSchema:
		d.addChannel(r)
	case r.Schema == bundleSchema:
		size += c.addBundle(d, r)
	default:
		for _, e := range r.Entries {
			d.deprecations[e.Reference] = cmp.Or(strings.TrimSpace(e.Message), "deprecated")
		}
	}
	return size
}

func (c *collector) addBundle(d *draft, r record) int64 {
	l := r.listing()
	if c.wanted == "" || c.embedded.Spend(sizeOf(l.objects)) != nil {
		l.objects = nil
	}
	if d.bundles[r.Name] != nil {
		l.problem = "is defined twice"
	}
	d.bundles[r.Name] = l
	size := sizeOf(l.requirements) + int64(len(l.release))
	for _, api := range l.provides {
		size += int64(recordOverhead + len(api.Group) + len(api.Version) + len(api.Kind))
	}
	return size
}

func (d *draft) addChannel(r record) {
	channel := &Channel{Package: d.Name, Name: r.Name}
	for _, e := range r.Entries {
		channel.Entries = append(channel.Entries, Entry{
			Name:      e.Name,
			Replaces:  e.Replaces,
			Skips:     e.Skips,
			SkipRange: e.SkipRange,
		})
	}
	if d.channels[r.Name] != nil {
		channel.Problem = "it is defined twice"
	}
	d.channels[r.Name] = channel
}

// finish joins a package's channels with its bundles and deprecations.
func (c *collector) finish(name string) *Package {
	d := c.drafts[name]
	p := d.Package
	p.ref, p.source, p.puller = c.ref, c.source, c.puller
	p.Deprecated = cmp.Or(d.deprecations[reference{Schema: packageSchema}],
		d.deprecations[reference{packageSchema, name}])
	for _, channelName := range slices.Sorted(maps.Keys(d.channels)) {
		p.Channels = append(p.Channels, d.finishChannel(d.channels[channelName]))
	}
	switch {
	case len(p.Channels) == 0:
		p.Problem = cmp.Or(p.Problem, "it has no channel")
	case len(p.Channels) == 1:
		p.DefaultChannel = cmp.Or(p.DefaultChannel, p.Channels[0].Name)
	}
	return &p
}

func (d *draft) finishChannel(channel *Channel) *Channel {
	channel.Deprecated = d.deprecations[reference{channelSchema, channel.Name}]
	head, problem := findHead(channel.Entries)
	channel.Head, channel.Problem = head, cmp.Or(channel.Problem, problem)
	for i := range channel.Entries {
		e := &channel.Entries[i]
		e.Deprecated = d.deprecations[reference{bundleSchema, e.Name}]
		l := cmp.Or(d.bundles[e.Name], &listing{problem: "is not in the catalog"})
		if e.Version, e.Release = l.version, l.release; l.problem != "" {
			channel.Problem = cmp.Or(channel.Problem, "the bundle "+e.Name+" "+l.problem)
		}
	}
	return channel
}
