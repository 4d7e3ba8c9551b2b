package extension

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/catalog"
)

// Offer is an extension's package in one ClusterCatalog.
type Offer struct {
	// Catalog is the ClusterCatalog's name.
	Catalog  string
	Priority int32
	Package  *catalog.Package
}

// Candidate is a bundle that OLM would install if the pin allowed it.
type Candidate struct {
	catalog.Entry
	Offer

	// Direct is true if the entry replaces or skips the installed bundle, or has it in its skipRange.
	Direct bool
}

// Pin returns the value of the pin that selects the candidate.
func (c Candidate) Pin() string {
	version := c.Version
	version.Build = nil // OLM ignores build metadata in a pin.
	return version.String()
}

// candidates returns the bundles of other versions that OLM would let the extension move to. Unlike OLM v0, OLM v1
// has no use for a channel's head, so a channel with several heads counts too.
func (e *Extension) candidates(offers []Offer) []Candidate {
	filter, installed := e.Spec.Source.Catalog, e.Status.Install.Bundle
	version, _ := semver.ParseTolerant(installed.Version) // The CRD admits only versions that parse.
	var found []Candidate
	for _, offer := range offers {
		for _, channel := range offer.Package.Channels {
			if len(filter.Channels) > 0 && !slices.Contains(filter.Channels, channel.Name) {
				continue
			}
			for _, entry := range channel.Entries {
				covers, err := kube.ParseRange(entry.SkipRange)
				direct := entry.Replaces == installed.Name || slices.Contains(entry.Skips, installed.Name) ||
					err == nil && covers(version)
				if !entry.Version.Equals(version) && (direct || filter.UpgradeConstraintPolicy == "SelfCertified") {
					found = append(found, Candidate{Entry: entry, Offer: offer, Direct: direct})
				}
			}
		}
	}
	return found
}

// Next returns the bundle to upgrade to, or nil if there is none. It is the one that OLM would choose without the pin,
// except that an extension which may ignore the catalog's edges still follows one if there is one.
func (e *Extension) Next(offers []Offer) (*Candidate, error) {
	newer := slices.DeleteFunc(e.candidates(offers), func(c Candidate) bool {
		return !kube.Lower(e.Status.Install.Bundle.Version, c.Pin())
	})
	indirect := func(c Candidate) bool { return !c.Direct }
	if direct := slices.DeleteFunc(slices.Clone(newer), indirect); len(direct) > 0 {
		newer = direct
	}
	if len(newer) == 0 {
		return nil, nil
	}
	return e.resolve(offers, slices.MinFunc(newer, bestFirst).Pin())
}

// resolve returns the bundle that OLM installs once the extension is pinned to a version, or to that of a bundle's
// name.
func (e *Extension) resolve(offers []Offer, nameOrVersion string) (*Candidate, error) {
	all := e.candidates(offers)
	slices.SortStableFunc(all, bestFirst)
	i := slices.IndexFunc(all, func(c Candidate) bool { return names(nameOrVersion, c.Name, c.Version.String()) })
	if i < 0 {
		var pins []string
		for _, c := range all {
			if !slices.Contains(pins, c.Pin()) {
				pins = append(pins, c.Pin())
			}
		}
		return nil, fmt.Errorf("%s: its catalogs and channels do not lead from %s to %s; they lead to %s", e.ID(),
			e.Status.Install.Bundle.Name, nameOrVersion, cmp.Or(strings.Join(pins, ", "), "no other version"))
	}
	named := all[i]
	matches := slices.DeleteFunc(all, func(c Candidate) bool { return !c.Version.Equals(named.Version) })
	best := matches[0]
	if named.Name != best.Name {
		return nil, fmt.Errorf("%s: pinned to %s, OLM would install %s and not %s",
			e.ID(), best.Pin(), best.Name, named.Name)
	}
	for _, other := range matches {
		if other.Catalog != best.Catalog && byStanding(best, other) == 0 {
			return nil, fmt.Errorf("%s: the ClusterCatalogs %s and %s both have version %s at the same priority, "+
				"which OLM refuses; change a priority, or set spec.source.catalog.selector",
				e.ID(), best.Catalog, other.Catalog, best.Pin())
		}
	}
	return &best, nil
}

// names reports whether what a user gave is a bundle's name or its version.
func names(given, name, version string) bool {
	wanted, errWanted := semver.ParseTolerant(given)
	has, errHas := semver.ParseTolerant(version)
	return given == name || errWanted == nil && errHas == nil && wanted.Equals(has)
}

// bestFirst orders candidates as OLM prefers them.
func bestFirst(a, b Candidate) int {
	release := func(c Candidate) string { return cmp.Or(c.Release, strings.Join(c.Version.Build, ".")) }
	return cmp.Or(byStanding(a, b), b.Version.Compare(a.Version), catalog.CompareReleases(release(b), release(a)))
}

// byStanding puts deprecated bundles last, and otherwise those of the catalog with the highest priority first.
func byStanding(a, b Candidate) int {
	switch {
	case a.Deprecated == "" && b.Deprecated != "":
		return -1
	case a.Deprecated != "" && b.Deprecated == "":
		return 1
	}
	return cmp.Compare(b.Priority, a.Priority)
}
