package catalog

import (
	"fmt"
	"slices"
)

// Path returns the upgrades that lead from a position to a target. to is a CSV's name, a version, or empty for the
// channel's head. The result is empty if from is already the target, and has a single hop for a first install.
func (c *Channel) Path(from Position, to string) ([]Hop, error) {
	target, err := c.Entry(to)
	if err != nil {
		return nil, err
	}
	if from == (Position{}) {
		return []Hop{{Entry: target}}, nil
	}
	if from.Name == target.Name {
		return nil, nil
	}
	if hops := newGraph(c).walk(from, target.Name, func(Entry) bool { return true }); hops != nil {
		return hops, nil
	}
	if from.Version != nil && from.Version.GT(target.Version) || from.rebuildOf(target) {
		return nil, fmt.Errorf("%s has no path from %s down to %s: a catalog only leads forward; "+
			"use `opgrade rollback`", c, from, target.Name)
	}
	return nil, fmt.Errorf("%s has no path from %s to %s: no replaces, skips or skipRange leads there; "+
		"try another channel or version", c, from, target.Name)
}

// AllowedPath returns the upgrades to the newest entry that can be reached using only allowed entries. That is the head
// if it can be reached, and otherwise the highest version. The result is empty if nothing newer than from can be
// reached.
func (c *Channel) AllowedPath(from Position, allowed func(Entry) bool) ([]Hop, error) {
	if err := c.err(); err != nil || from.Name == c.Head {
		return nil, err
	}
	g, install := newGraph(c), from == Position{}
	candidates := slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return !allowed(e) })
	if !install {
		candidates = g.reachable(from, allowed)
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	newest := slices.MaxFunc(candidates, func(a, b Entry) int {
		if byHead := falseFirst(a.Name == c.Head, b.Name == c.Head); byHead != 0 {
			return byHead
		}
		return g.compareAge(a.Position(), b.Position())
	})
	switch {
	case install:
		return []Hop{{Entry: newest}}, nil
	case newest.Name != c.Head && from.Version != nil && g.compareAge(newest.Position(), from) <= 0:
		return nil, nil
	}
	return g.walk(from, newest.Name, allowed), nil
}

// walk searches depth first for a path to target, and returns nil if there is none. It goes directly to the target when
// that is one hop away, and otherwise tries the successors best first. It visits each entry only once, because overly
// broad skipRanges can form cycles.
func (g graph) walk(from Position, target string, allowed func(Entry) bool) []Hop {
	visited := map[string]bool{from.Name: true}
	var backward func(Position) []Hop
	backward = func(at Position) []Hop {
		hops := g.successors(at)
		if i := slices.IndexFunc(hops, func(h Hop) bool { return h.Name == target }); i >= 0 {
			return []Hop{hops[i]}
		}
		for _, hop := range hops {
			if visited[hop.Name] || !allowed(hop.Entry) {
				continue
			}
			visited[hop.Name] = true
			if rest := backward(hop.Position()); rest != nil {
				return append(rest, hop)
			}
		}
		return nil
	}
	hops := backward(from)
	slices.Reverse(hops)
	return hops
}

func (g graph) reachable(from Position, allowed func(Entry) bool) []Entry {
	var found []Entry
	visited := map[string]bool{from.Name: true}
	for queue := []Position{from}; len(queue) > 0; queue = queue[1:] {
		for _, hop := range g.successors(queue[0]) {
			if !visited[hop.Name] && allowed(hop.Entry) {
				visited[hop.Name], found, queue = true, append(found, hop.Entry), append(queue, hop.Position())
			}
		}
	}
	return found
}
