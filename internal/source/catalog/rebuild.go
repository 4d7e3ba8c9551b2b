package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
)

// A publisher can rebuild a version. The rebuilds share the version, differ in the release field of their olm.package
// property, and are named PACKAGE-vVERSION-RELEASE.

// CompareReleases orders two rebuilds of one version as opm does: a bundle without a release comes first, and the
// others are ordered like prereleases in semantic versioning.
func CompareReleases(a, b string) int {
	if a == "" || b == "" {
		return falseFirst(a != "", b != "")
	}
	x, errX := semver.Parse("0.0.0-" + a)
	y, errY := semver.Parse("0.0.0-" + b)
	if errX != nil || errY != nil {
		return strings.Compare(a, b)
	}
	return x.Compare(y)
}

// Names returns the names of the package's bundles, newest first.
func (p *Package) Names() []string { return p.newestFirst(slices.Collect(maps.Keys(p.bundles))) }

// Builds returns the names of the bundles with the given version, newest first.
func (p *Package) Builds(version string) []string {
	var names []string
	wanted := parseVersion(version)
	for name, l := range p.bundles {
		if sameVersion(&l.version, wanted) {
			names = append(names, name)
		}
	}
	return p.newestFirst(names)
}

func (p *Package) newestFirst(names []string) []string {
	slices.SortFunc(names, func(a, b string) int {
		x, y := p.bundles[a], p.bundles[b]
		return cmp.Or(y.version.Compare(x.version), CompareReleases(y.release, x.release), strings.Compare(b, a))
	})
	return names
}

// Installed returns the Position of an installed operator, given its CSV's name, which may be empty, and its version.
// If the name does not identify a rebuild, Installed assumes the newest one, so that no path leads to an older one.
func (p *Package) Installed(name, version string) Position {
	if p.bundles[name] != nil {
		return p.Locate(name)
	}
	if release, rebuilt := strings.CutPrefix(name, p.Name+"-v"+version+"-"); rebuilt {
		return Position{Name: name, Version: parseVersion(version), Release: release}
	}
	builds := p.Builds(version)
	switch {
	case len(builds) == 0:
		return p.Locate(version)
	case name != "" && p.bundles[builds[0]].release != "": // The catalog has dropped the original, and lists rebuilds.
		return Position{Name: name, Version: parseVersion(version)}
	}
	return p.Locate(builds[0])
}

// rebuildOf reports whether p is a later rebuild of an entry's version.
func (p Position) rebuildOf(e Entry) bool {
	return sameVersion(p.Version, &e.Version) && CompareReleases(p.Release, e.Release) > 0
}
