package catalog

import (
	"cmp"
	"slices"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
)

// Edge is the kind of link that allows upgrading from one version to another.
type Edge string

// The kinds of edge are named after the fields of a channel entry.
const (
	Replaces  Edge = "replaces"
	Skips     Edge = "skips"
	SkipRange Edge = "skipRange"
)

// Hop is one upgrade. Its Edge is empty for a first install.
type Hop struct {
	Entry
	Edge Edge
}

// graph is a channel, indexed for walking.
type graph struct {
	// named maps a CSV's name to the hops that lead away from it through replaces or skips.
	named   map[string][]Hop
	ranged  []rangedEntry
	skipped map[string]bool
	// depth is each entry's distance from the head along replaces and skips edges. The head has depth 1.
	depth map[string]int
}

type rangedEntry struct {
	Entry
	covers semver.Range
}

func newGraph(c *Channel) graph {
	g := graph{named: map[string][]Hop{}, skipped: skippedIn(c.Entries), depth: map[string]int{c.Head: 1}}
	older := map[string][]string{}
	for _, e := range c.Entries {
		older[e.Name] = append([]string{e.Replaces}, e.Skips...)
		g.named[e.Replaces] = append(g.named[e.Replaces], Hop{e, Replaces})
		for _, name := range e.Skips {
			g.named[name] = append(g.named[name], Hop{e, Skips})
		}
		if covers, err := kube.ParseRange(e.SkipRange); err == nil { // An invalid range is ignored.
			g.ranged = append(g.ranged, rangedEntry{e, covers})
		}
	}
	delete(g.named, "")
	for queue := []string{c.Head}; len(queue) > 0; queue = queue[1:] {
		for _, name := range older[queue[0]] {
			if g.depth[name] == 0 {
				g.depth[name], queue = g.depth[queue[0]]+1, append(queue, name)
			}
		}
	}
	return g
}

// successors returns the hops from a position, the best first.
func (g graph) successors(from Position) []Hop {
	hops := slices.Clone(g.named[from.Name])
	for _, r := range g.ranged {
		if from.Version != nil && r.covers(*from.Version) && !from.rebuildOf(r.Entry) {
			hops = append(hops, Hop{r.Entry, SkipRange})
		}
	}
	seen := map[string]bool{from.Name: true}
	hops = slices.DeleteFunc(hops, func(h Hop) bool {
		again := seen[h.Name]
		seen[h.Name] = true
		return again
	})
	// Publishers deprecate or skip a version for a reason, so such versions are tried last.
	slices.SortStableFunc(hops, func(a, b Hop) int {
		return cmp.Or(
			falseFirst(a.Deprecated != "", b.Deprecated != ""),
			falseFirst(g.skipped[a.Name], g.skipped[b.Name]),
			g.compareAge(b.Position(), a.Position()),
		)
	})
	return hops
}

// compareAge orders positions from older to newer: by version, then by release, then by closeness to the head.
func (g graph) compareAge(a, b Position) int {
	return cmp.Or(
		a.Version.Compare(*b.Version),
		CompareReleases(a.Release, b.Release),
		falseFirst(g.depth[a.Name] > 0, g.depth[b.Name] > 0),
		cmp.Compare(g.depth[b.Name], g.depth[a.Name]),
	)
}

// falseFirst compares two booleans, ordering false before true.
func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
