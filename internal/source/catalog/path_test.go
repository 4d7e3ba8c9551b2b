package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	"pgregory.net/rapid"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func examplePackage(t *testing.T) (*Package, *Channel) {
	t.Helper()
	p, err := Reader{}.ReadPackage(t.Context(), file(t, catalogOf("a", `
  {name: a.v1.0.0, replaces: a.v0.9.0},
  {name: a.v1.1.0, replaces: a.v1.0.0, skipRange: "not a range"},
  {name: a.v1.2.0, replaces: a.v1.1.0, skipRange: ">=0.5.0 <0.8.0 || 1.0.x"},
  {name: a.v2.0.0, replaces: a.v1.2.0},
  {name: a.v2.0.0+fix, replaces: a.v1.2.0, skips: [a.v2.0.0]},
  {name: a.v3.0.0, replaces: a.v2.0.0+fix, skipRange: "1.0.0 || || 1.1.0"},
  {name: a.v3.1.0, replaces: a.v3.0.0, skipRange: "2.0.0"},
  {name: a.v4.0.0, replaces: a.v3.1.0, skips: [a.v3.0.1], skipRange: "3.0.0"}`,
		"1.0.0", "1.1.0", "1.2.0", "2.0.0", "2.0.0+fix", "3.0.0", "3.1.0", "4.0.0")+`---
{schema: olm.deprecations, package: a, entries: [{reference: {schema: olm.bundle, name: a.v3.1.0}, message: leaks}]}`), "a")
	expect.NoError(t, err)
	channel, err := p.Channel("")
	expect.NoError(t, err)
	return p, channel
}

func TestPath(t *testing.T) {
	p, channel := examplePackage(t)
	for _, c := range []struct{ from, to, want, refused string }{
		{from: "1.0.0", want: "a.v1.2.0 a.v2.0.0+fix a.v3.0.0 a.v4.0.0"},
		{from: "v1.0.0", to: "1.1.0", want: "a.v1.1.0"},
		{from: "a.v1.1.0", to: "2.0.0", want: "a.v1.2.0 a.v2.0.0"},
		{from: "2.0.0", to: "a.v3.0.0", want: "a.v2.0.0+fix a.v3.0.0"},
		{from: "2.0.0+fix", to: "3.1.0", want: "a.v3.1.0"},
		{from: "0.9.0", to: "1.0.0", want: "a.v1.0.0"},
		{from: "a.v0.6.0", to: "1.2.0", want: "a.v1.2.0"},
		{from: "3.0.1", want: "a.v4.0.0"},
		{from: "4.0.0"},
		{to: "1.1.0", want: "a.v1.1.0"},
		{from: "0.1.0", refused: "no path from 0.1.0 to a.v4.0.0"},
		{from: "nonsense", refused: "no path from nonsense"},
		{from: "3.0.0", to: "1.0.0", refused: "only leads forward"},
		{from: "1.0.0", to: "9.0.0", refused: "no version 9.0.0"},
	} {
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			hops, err := channel.Path(p.Locate(c.from), c.to)
			if c.refused != "" {
				expect.Error(t, err, c.refused)
				return
			}
			expect.NoError(t, err)
			expect.Equal(t, names(hops), c.want)
		})
	}
}

func TestAllowedPath(t *testing.T) {
	p, channel := examplePackage(t)
	for _, c := range []struct{ from, allowed, want string }{
		{"1.0.0", "<3.0.0", "a.v1.2.0 a.v2.0.0+fix"},
		{"1.0.0", "<1.2.0 || >=2.0.0", "a.v1.1.0"},
		{"2.0.0+fix", "!3.0.0", "a.v3.1.0 a.v4.0.0"},
		{"2.0.0", "<3.0.0", "a.v2.0.0+fix"},
		{"3.0.0", "<3.0.0", ""},
		{"", "<3.0.0", "a.v2.0.0+fix"},
		{"", ">9.0.0", ""},
	} {
		hops, err := channel.AllowedPath(p.Locate(c.from), func(e Entry) bool { return semver.MustParseRange(c.allowed)(e.Version) })
		if err != nil || names(hops) != c.want {
			t.Errorf("from %q within %q: got %q, %v; want %q", c.from, c.allowed, names(hops), err, c.want)
		}
	}
}

// follows is OLM's rule for an edge, written out plainly.
func follows(b Entry, a Position) bool {
	covers, err := semver.ParseRange(b.SkipRange)
	return b.Name != a.Name && (b.Replaces == a.Name || slices.Contains(b.Skips, a.Name) || b.SkipRange != "" && err == nil && covers(*a.Version))
}

// closure returns the names that can be reached, by brute force.
func closure(entries []Entry, from Position) map[string]bool {
	reached := map[string]bool{}
	for range entries {
		for _, b := range entries {
			if b.Name != from.Name && (follows(b, from) || slices.ContainsFunc(entries, func(a Entry) bool { return reached[a.Name] && follows(b, a.Position()) })) {
				reached[b.Name] = true
			}
		}
	}
	return reached
}

// drawChannel makes a valid channel whose versions are in any order, and whose ranges point any way.
func drawChannel(t *rapid.T) *Channel {
	majors := rapid.Permutation([]uint64{1, 2, 3, 4, 5, 6, 7, 8}).Draw(t, "versions")[:rapid.IntRange(1, 8).Draw(t, "length")]
	channel := &Channel{Head: "outside"}
	var skips []string
	for i, major := range majors {
		e := Entry{Name: fmt.Sprint("v", major), Version: semver.Version{Major: major}, Replaces: channel.Head}
		e.Deprecated = rapid.SampledFrom([]string{"", "", "old"}).Draw(t, "deprecated")
		e.SkipRange = rapid.SampledFrom([]string{"", "", "", "?", "<3.0.0", ">=2.0.0 <6.0.0", ">6.0.0"}).Draw(t, "range")
		if i < len(majors)-1 && rapid.Bool().Draw(t, "skipped") {
			skips = append(skips, e.Name)
		} else {
			e.Skips, skips, channel.Head = skips, nil, e.Name
		}
		channel.Entries = append(channel.Entries, e)
	}
	return channel
}

func checkHops(t *rapid.T, from Position, hops []Hop) {
	seen := map[string]bool{from.Name: true}
	for _, hop := range hops {
		if !follows(hop.Entry, from) || seen[hop.Name] {
			t.Fatalf("%s does not follow %s, or comes twice, in %s", hop.Name, from, names(hops))
		}
		seen[hop.Name], from = true, hop.Position()
	}
}

func TestPathsKeepToTheEdges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		channel := drawChannel(t)
		if head, problem := findHead(channel.Entries); head != channel.Head {
			t.Fatalf("head %q (%s), want %s", head, problem, channel.Head)
		}
		strangers := []Entry{{Name: "outside"}, {Name: "unknown", Version: semver.Version{Major: 4, Minor: 5}}}
		from := rapid.SampledFrom(slices.Concat(channel.Entries, strangers)).Draw(t, "from").Position()
		for _, e := range channel.Entries {
			if slices.ContainsFunc(newGraph(channel).successors(from), func(h Hop) bool { return h.Name == e.Name }) != follows(e, from) {
				t.Fatalf("wrong about whether %s follows %s", e.Name, from)
			}
			hops, err := channel.Path(from, e.Name)
			if exists := e.Name == from.Name || closure(channel.Entries, from)[e.Name]; exists != (err == nil) {
				t.Fatalf("to %s: a path exists: %t, but got %v", e.Name, exists, err)
			}
			checkHops(t, from, hops)
			if err == nil && e.Name != from.Name && !strings.HasSuffix(names(hops), e.Name) {
				t.Fatalf("%s does not end at %s", names(hops), e.Name)
			}
		}
	})
}

func TestAllowedPathsReachTheNewestAllowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		channel := drawChannel(t)
		from := rapid.SampledFrom(channel.Entries).Draw(t, "from").Position()
		mask := rapid.IntRange(0, 511).Draw(t, "allowed")
		allowed := func(e Entry) bool { return mask>>e.Version.Major&1 == 1 }
		reached := closure(slices.DeleteFunc(slices.Clone(channel.Entries), func(e Entry) bool { return !allowed(e) }), from)
		want, got := from.Name, from.Name
		for name := range reached {
			want = max(want, name)
		}
		if reached[channel.Head] || from.Name == channel.Head {
			want = channel.Head
		}
		hops, err := channel.AllowedPath(from, allowed)
		checkHops(t, from, hops)
		for _, hop := range hops {
			if got = hop.Name; !allowed(hop.Entry) {
				t.Fatalf("%s is not allowed", hop.Name)
			}
		}
		if err != nil || got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}
