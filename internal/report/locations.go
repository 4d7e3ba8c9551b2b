package report

import (
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

// locatedNames lists a finding's first few objects. An object that came from files is followed by the files and lines
// where it is written.
func (b *viewBuilder) locatedNames(f check.Finding) string {
	places := map[kube.ID][]string{}
	for _, location := range f.Locations {
		places[location.Object] = append(places[location.Object], location.String())
	}
	var named []string
	for _, id := range f.Objects[:b.nameable(len(f.Objects))] {
		name := id.String()
		if all := places[id]; len(all) > 0 {
			name += " (" + text.List(all[:b.nameable(len(all))], len(all)) + ")"
		}
		named = append(named, name)
	}
	return text.List(named, f.Count)
}

// nameable returns how many of count objects or places are listed by name.
func (b *viewBuilder) nameable(count int) int {
	if b.full || count <= namedObjects {
		return count
	}
	b.omitted = true
	return namedObjects
}
