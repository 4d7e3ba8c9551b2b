// Package catalog reads OLM's file-based catalogs and finds upgrade paths in them. It streams a catalog one document at
// a time, keeping little more than the upgrade graph in memory. Start with Reader and Channel.Path.
package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/oci"
)

// Catalog holds the packages of a catalog, sorted by name. `opgrade catalog list` prints its JSON form.
type Catalog struct {
	// Source is the catalog's location, without credentials. For an image, it is a reference by digest.
	Source   string     `json:"source"`
	Packages []*Package `json:"packages"`
}

// Package is one operator in a catalog.
type Package struct {
	Name           string `json:"name"`
	DefaultChannel string `json:"defaultChannel"`
	// Deprecated is the publisher's deprecation message, or empty if the package is not deprecated.
	Deprecated string `json:"deprecated,omitempty"`
	// Channels are sorted by name.
	Channels []*Channel `json:"channels"`
	// Problem says why the package cannot be used, or is empty.
	Problem string `json:"problem,omitempty"`

	// ref is used to read the catalog again. Unlike source, it may contain credentials.
	ref    string
	source string
	// location is what ReadPackage was given, in the form that a revision stores.
	location string
	bundles  map[string]*listing
	puller   oci.Puller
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
	// Name is the name of the bundle's CSV.
	Name       string         `json:"name"`
	Version    semver.Version `json:"version"`
	Replaces   string         `json:"replaces,omitempty"`
	Skips      []string       `json:"skips,omitempty"`
	SkipRange  string         `json:"skipRange,omitempty"`
	Deprecated string         `json:"deprecated,omitempty"`
	// Release distinguishes rebuilds of the same version. It is empty for most bundles.
	Release string `json:"release,omitempty"`
}

// Reader reads catalogs. Its Puller pulls a catalog's image, and later the images of that catalog's bundles.
type Reader struct{ Puller oci.Puller }

// Read reads the catalog in a folder, a file, a URL or oci://IMAGE. A catalog without packages is an error. ref can
// name any local file, so validate it first unless it comes directly from the user.
func (r Reader) Read(ctx context.Context, ref string) (*Catalog, error) {
	c := newCollector(r.Puller, "")
	if err := c.read(ctx, ref); err != nil {
		return nil, err
	}
	catalog := &Catalog{Source: c.source}
	for _, name := range slices.Sorted(maps.Keys(c.drafts)) {
		catalog.Packages = append(catalog.Packages, c.finish(name))
	}
	return catalog, nil
}

// ReadPackage is like Read, but keeps only the named package in memory.
func (r Reader) ReadPackage(ctx context.Context, ref, name string) (*Package, error) {
	c := newCollector(r.Puller, name)
	if err := c.read(ctx, ref); err != nil {
		return nil, err
	}
	if c.drafts[name] == nil {
		return nil, fmt.Errorf("%s: no package %q; `opgrade catalog list` shows those it has", c.source, name)
	}
	p := c.finish(name)
	p.location = locationOf(ref)
	return p, nil
}

// WithMirrors returns a copy of the package that pulls its bundles from other mirrors than it was read with.
func (p *Package) WithMirrors(mirrors kube.Mirrors) *Package {
	mirrored := *p
	mirrored.puller.Mirrors = mirrors
	return &mirrored
}

// Source returns the location of the package's catalog, as in Catalog.Source.
func (p *Package) Source() string { return p.source }

// Channel returns the named channel, or the default channel if name is empty. It returns an error if the package or the
// channel has a Problem.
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
		return nil, fmt.Errorf("package %s has no channel %q; choose one of %s",
			p.Name, name, strings.Join(names, ", "))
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
