package catalog

import (
	"cmp"
	"slices"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
)

// Edge says why one version may follow another.
type Edge string

// The edges, by the names of their fields.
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
	// named holds the hops that replaces and skips offer to each name.
	named   map[string][]Hop
	ranged  []rangedEntry
	skipped map[string]bool
	// depth counts the replaces and skips between the head and an entry, plus one.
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
		if covers, err := kube.ParseRange(e.SkipRange); err == nil { // A range that cannot be parsed is no edge.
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
	// A publisher deprecates or skips a release for a reason, so stop at one only when there is no other way.
	slices.SortStableFunc(hops, func(a, b Hop) int {
		return cmp.Or(
			falseFirst(a.Deprecated != "", b.Deprecated != ""),
			falseFirst(g.skipped[a.Name], g.skipped[b.Name]),
			g.compareAge(b.Position(), a.Position()),
		)
	})
	return hops
}

// compareAge orders by version, then by release, and other builds of one version by their nearness to the head.
func (g graph) compareAge(a, b Position) int {
	return cmp.Or(
		a.Version.Compare(*b.Version),
		CompareReleases(a.Release, b.Release),
		falseFirst(g.depth[a.Name] > 0, g.depth[b.Name] > 0),
		cmp.Compare(g.depth[b.Name], g.depth[a.Name]),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
