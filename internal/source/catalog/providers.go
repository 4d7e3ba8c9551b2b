package catalog

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// byPreference returns the package's bundles in OLM's order: the default channel first and then the others by name,
// and within a channel from the head down along replaces. The entries that are only skipped come last in each.
func (p *Package) byPreference() ([]Choice, error) {
	channels := slices.Clone(p.Channels)
	slices.SortStableFunc(channels, func(a, b *Channel) int {
		return falseFirst(a.Name != p.DefaultChannel, b.Name != p.DefaultChannel)
	})
	var all []Choice
	for _, channel := range channels {
		if p.Problem != "" || channel.Problem != "" {
			continue
		}
		replaces, rank := map[string]string{}, map[string]int{}
		for _, e := range channel.Entries {
			replaces[e.Name] = e.Replaces
		}
		for name := channel.Head; name != ""; name = replaces[name] { // A channel with a cycle has a Problem.
			rank[name] = len(rank) + 1
		}
		for _, e := range slices.SortedStableFunc(slices.Values(channel.Entries), func(a, b Entry) int {
			return cmp.Or(falseFirst(rank[a.Name] == 0, rank[b.Name] == 0), cmp.Compare(rank[a.Name], rank[b.Name]),
				b.Version.Compare(a.Version))
		}) {
			all = append(all, Choice{Package: p, Channel: channel, Entry: e})
		}
	}
	if len(all) == 0 {
		_, err := p.Channel("")
		return nil, err
	}
	return all, nil
}

// Provides returns the APIs that the catalog says a bundle provides.
func (p *Package) Provides(name string) []schema.GroupVersionKind {
	if l := p.bundles[name]; l != nil {
		return l.provides
	}
	return nil
}

// Providers returns the packages of which some bundle provides an API.
func (c *Catalog) Providers(api schema.GroupVersionKind) []*Package {
	return slices.DeleteFunc(slices.Clone(c.Packages), func(p *Package) bool {
		for _, l := range p.bundles {
			if slices.Contains(l.provides, api) {
				return false
			}
		}
		return true
	})
}
