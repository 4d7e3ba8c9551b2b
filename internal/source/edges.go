package source

import (
	"regexp"
	"slices"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
)

// Edges say from which versions a release's publisher supports a direct upgrade.
type Edges struct {
	// CSVs are the names in the CSV's replaces and skips.
	CSVs []string
	// SkipRange is the CSV's olm.skipRange annotation.
	SkipRange string
	// FromCatalog is true if the release was reached along a catalog's edges, which take the place of the CSV's own.
	FromCatalog bool
}

// EdgesOf returns the edges that a CSV declares. It ignores a malformed one, which can only cause a warning.
func EdgesOf(csv *kube.Object) Edges {
	edges := Edges{SkipRange: kube.Field[string](csv.Object, "metadata", "annotations", "olm.skipRange")}
	spec := kube.Map(csv.Object, "spec")
	for _, entry := range slices.Concat([]any{spec["replaces"]}, kube.Field[[]any](spec, "skips")) {
		if name, _ := entry.(string); name != "" {
			edges.CSVs = append(edges.CSVs, name)
		}
	}
	return edges
}

var versionInName = regexp.MustCompile(`[.-]v?(\d+\.\d+(?:\.\d+)?)`)

// Allow reports whether an edge leads from the version to the release. A CSV's name is compared by its major, minor and
// patch numbers alone, because a name cannot hold every character of a version.
func (e Edges) Allow(from semver.Version) bool {
	if covers, err := kube.ParseRange(e.SkipRange); e.FromCatalog || err == nil && covers(from) {
		return true
	}
	return slices.ContainsFunc(e.CSVs, func(name string) bool {
		match := versionInName.FindStringSubmatch(name)
		if match == nil {
			return false
		}
		named, err := semver.ParseTolerant(match[1])
		return err == nil && named.FinalizeVersion() == from.FinalizeVersion()
	})
}
