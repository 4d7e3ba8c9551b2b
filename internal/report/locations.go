package report

import (
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/text"
)

// locatedNames lists a finding's first few objects, each with the files and lines where it is written. It returns ""
// if none of the objects came from a file.
func locatedNames(f check.Finding) string {
	if len(f.Locations) == 0 {
		return ""
	}
	places := map[kube.ID][]string{}
	for _, location := range f.Locations {
		places[location.Object] = append(places[location.Object], location.String())
	}
	var named []string
	for _, id := range f.Objects[:min(len(f.Objects), namedObjects)] {
		name := id.String()
		if all := places[id]; len(all) > 0 {
			name += " (" + text.List(all[:min(len(all), namedObjects)], len(all)) + ")"
		}
		named = append(named, name)
	}
	return text.List(named, f.Count)
}
