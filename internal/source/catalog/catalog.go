// Package catalog reads OLM's file-based catalogs, and finds upgrade paths in them.
//
// A catalog is streamed one document at a time, and only its graph is kept.
package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
)

// Catalog is the packages of a catalog, sorted by name. Its JSON is what catalog list prints.
type Catalog struct {
	// Source says where it came from, without credentials; for an image, by digest.
	Source   string     `json:"source"`
	Packages []*Package `json:"packages"`
}

// Package is one operator in a catalog.
type Package struct {
	Name           string `json:"name"`
	DefaultChannel string `json:"defaultChannel"`
	// Deprecated is the publisher's message, or empty.
	Deprecated string `json:"deprecated,omitempty"`
	// Channels are sorted by name.
	Channels []*Channel `json:"channels"`
	// Problem says why the package cannot be used, or is empty.
	Problem string `json:"problem,omitempty"`

	// ref is where to read the catalog again. It may hold credentials.
	ref     string
	source  string
	bundles map[string]*listing
}

// Channel is an upgrade graph.
type Channel struct {
	Package string `json:"-"`
	Name    string `json:"name"`
	// Head names the entry that no other replaces or skips.
	Head       string  `json:"head"`
	Deprecated string  `json:"deprecated,omitempty"`
	Entries    []Entry `json:"entries"`
	// Problem says why the channel is broken, or is empty.
	Problem string `json:"problem,omitempty"`
}

// Entry is a bundle in a channel, with the edges that lead to it.
type Entry struct {
	// Name is the CSV's.
	Name       string         `json:"name"`
	Version    semver.Version `json:"version"`
	Replaces   string         `json:"replaces,omitempty"`
	Skips      []string       `json:"skips,omitempty"`
	SkipRange  string         `json:"skipRange,omitempty"`
	Deprecated string         `json:"deprecated,omitempty"`
	// Release tells the rebuilds of one version apart. Most bundles have none.
	Release string `json:"release,omitempty"`
}

// Read reads the catalog in a folder, a file, a URL or oci://IMAGE. A catalog without packages is an error.
// It reads any file that ref names, so check a ref that comes from anyone but the user.
func Read(ctx context.Context, ref string) (*Catalog, error) {
	c := newCollector("")
	if err := c.read(ctx, ref); err != nil {
		return nil, err
	}
	catalog := &Catalog{Source: c.source}
	for _, name := range slices.Sorted(maps.Keys(c.drafts)) {
		catalog.Packages = append(catalog.Packages, c.finish(name))
	}
	return catalog, nil
}

// ReadPackage is Read for one package, and keeps nothing of the others.
func ReadPackage(ctx context.Context, ref, name string) (*Package, error) {
	c := newCollector(name)
	if err := c.read(ctx, ref); err != nil {
		return nil, err
	}
	if c.drafts[name] == nil {
		return nil, fmt.Errorf("%s: no package %q; `opgrade catalog list` shows those it has", c.source, name)
	}
	return c.finish(name), nil
}

// Source says which catalog the package came from, without credentials; for an image, by digest.
func (p *Package) Source() string { return p.source }

// Channel returns the channel of that name, or the default one for "". A broken one is an error.
func (p *Package) Channel(name string) (*Channel, error) {
	if p.Problem != "" {
		return nil, fmt.Errorf("package %s is broken: %s; tell the catalog's publisher", p.Name, p.Problem)
	}
	names := make([]string, len(p.Channels))
	for i, channel := range p.Channels {
		names[i] = channel.Name
	}
	if name == "" {
		name = p.DefaultChannel
	}
	i := slices.Index(names, name)
	switch {
	case name == "":
		return nil, fmt.Errorf("package %s has no default channel; choose one of %s", p.Name, strings.Join(names, ", "))
	case i < 0:
		return nil, fmt.Errorf("package %s has no channel %q; choose one of %s", p.Name, name, strings.Join(names, ", "))
	}
	return p.Channels[i], p.Channels[i].err()
}

func (c *Channel) String() string { return "channel " + c.Name + " of package " + c.Package }

func (c *Channel) err() error {
	if c.Problem == "" {
		return nil
	}
	return fmt.Errorf("%s is broken: %s; choose another channel, or tell the catalog's publisher", c, c.Problem)
}
