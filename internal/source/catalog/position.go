package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/source/bundle"
)

// Position is the version that an upgrade path starts from. It need not be in the catalog. The zero Position means that
// the operator is not installed.
type Position struct {
	// Name is the CSV's name, which replaces and skips refer to. It is empty if unknown.
	Name string
	// Version is the version that a skipRange is matched against. It is nil if unknown.
	Version *semver.Version
	// Release is set for a rebuild of Version.
	Release string
}

func (p Position) String() string {
	if p.Name == "" && p.Version != nil {
		return p.Version.String()
	}
	return p.Name
}

// Position returns the position of an installation that runs e.
func (e Entry) Position() Position {
	return Position{Name: e.Name, Version: &e.Version, Release: e.Release}
}

// Locate returns the Position for a CSV's name or a version, and the zero Position for "". It looks up the missing name
// or version in the package's bundles, and falls back on the convention that a CSV's name ends in its version. A
// version that has been rebuilt resolves to its first build.
func (p *Package) Locate(nameOrVersion string) Position {
	if l := p.bundles[nameOrVersion]; l != nil {
		return Position{Name: nameOrVersion, Version: &l.version, Release: l.release}
	}
	version := parseVersion(nameOrVersion)
	if version == nil {
		return Position{Name: nameOrVersion, Version: versionInName(nameOrVersion)}
	}
	if builds := p.Builds(nameOrVersion); len(builds) > 0 {
		return p.Locate(builds[len(builds)-1])
	}
	for _, channel := range p.Channels {
		for _, e := range channel.Entries {
			for _, name := range append([]string{e.Replaces}, e.Skips...) {
				if p.bundles[name] == nil && sameVersion(versionInName(name), version) {
					return Position{Name: name, Version: version}
				}
			}
		}
	}
	return Position{Version: version}
}

// Entry finds an entry by its CSV's name or its version. An empty string selects the head, and a version that has been
// rebuilt selects its newest rebuild.
func (c *Channel) Entry(nameOrVersion string) (Entry, error) {
	if err := c.err(); err != nil {
		return Entry{}, err
	}
	name, version := cmp.Or(nameOrVersion, c.Head), parseVersion(nameOrVersion)
	var matches []Entry
	for _, e := range c.Entries {
		if e.Name == name || sameVersion(&e.Version, version) {
			matches = append(matches, e)
		}
	}
	if len(matches) == 0 {
		return Entry{}, fmt.Errorf("%s has no version %s; its head is %s, "+
			"and `opgrade catalog list CATALOG %s` shows the rest", c, nameOrVersion, c.Head, c.Package)
	}
	return slices.MaxFunc(matches, func(a, b Entry) int {
		return cmp.Or(falseFirst(a.Name == c.Head, b.Name == c.Head), CompareReleases(a.Release, b.Release))
	}), nil
}

func parseVersion(text string) *semver.Version {
	version, err := semver.ParseTolerant(text)
	if err != nil || text == "" {
		return nil
	}
	return &version
}

func versionInName(name string) *semver.Version {
	_, version := bundle.SplitName(name)
	return parseVersion(version)
}

// sameVersion reports whether two versions are equal including their build metadata. Semantic versioning ignores that
// metadata, but catalogs use it to publish rebuilds, as in 1.2.3+build.
func sameVersion(a, b *semver.Version) bool {
	return a != nil && b != nil && a.Equals(*b) && slices.Equal(a.Build, b.Build)
}
