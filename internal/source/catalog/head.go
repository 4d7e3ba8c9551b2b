package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// findHead returns the one entry that no other entry replaces or skips, or a description of what is wrong with the
// channel. skipRange and version order play no part in finding the head.
func findHead(entries []Entry) (head, problem string) {
	if len(entries) == 0 {
		return "", "it has no entries"
	}
	replaces, replaced, skipped := map[string]string{}, map[string]bool{}, skippedIn(entries)
	for _, e := range entries {
		if _, twice := replaces[e.Name]; twice || e.Name == "" {
			return "", fmt.Sprintf("the entry %q is unnamed or listed twice", e.Name)
		}
		replaces[e.Name], replaced[e.Replaces] = e.Replaces, true
	}
	heads := namesWhere(entries, func(name string) bool { return !replaced[name] && !skipped[name] })
	cycle := findCycle(entries, replaces)
	switch {
	case len(heads) == 0 && cycle != "":
		return "", "it has no head, because replaces forms a cycle: " + cycle
	case cycle != "":
		return "", "replaces forms a cycle: " + cycle
	case len(heads) == 0:
		return "", "it has no head, because every entry is replaced or skipped, in a cycle"
	case len(heads) > 1:
		return "", "it has several heads: " + strings.Join(heads, ", ")
	}
	chain := map[string]bool{}
	for name := heads[0]; name != "" && !skipped[name]; name = replaces[name] {
		chain[name] = true
	}
	if stranded := namesWhere(entries, func(name string) bool { return !chain[name] && !skipped[name] }); len(stranded) > 0 {
		return "", "these entries are stranded, neither on the head's replaces chain nor skipped: " + strings.Join(stranded, ", ")
	}
	return heads[0], ""
}

func skippedIn(entries []Entry) map[string]bool {
	skipped := map[string]bool{}
	for _, e := range entries {
		for _, name := range e.Skips {
			skipped[name] = true
		}
	}
	return skipped
}

func namesWhere(entries []Entry, keep func(name string) bool) []string {
	var names []string
	for _, e := range entries {
		if keep(e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}

// findCycle describes a cycle of replaces, or returns "". It visits each entry once.
func findCycle(entries []Entry, replaces map[string]string) string {
	visited := map[string]bool{}
	for _, e := range entries {
		var trail []string
		name := e.Name
		for ; name != "" && !visited[name]; name = replaces[name] {
			visited[name], trail = true, append(trail, name)
		}
		if start := slices.Index(trail, name); start >= 0 {
			return strings.Join(append(trail[start:], name), " replaces ")
		}
	}
	return ""
}
