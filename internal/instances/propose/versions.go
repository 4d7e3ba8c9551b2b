package propose

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube/crd"
)

// versionProposals are the proposals for the instances at one API version of the old CRD.
type versionProposals struct {
	apiVersion string
	// allowed has the fields that these instances may have after the migration, by their path.
	allowed   map[string]crd.Field
	proposals []proposal
}

// merge returns the proposals of all versions, each once. Rules apply to every API version, so a rule gets a condition
// if it would otherwise take a field from a version that keeps it. The other rules get none, because a cluster may show
// an old instance at the new version.
func merge(versions []versionProposals) []proposal {
	var merged []proposal
	for _, version := range versions {
		for _, p := range version.proposals {
			same := func(other proposal) bool { return other.comment == p.comment }
			if slices.ContainsFunc(merged, same) {
				continue
			}
			var keeping []string
			for _, other := range versions {
				_, allowed := other.allowed[p.field]
				if allowed && p.field != "" && !slices.ContainsFunc(other.proposals, same) {
					keeping = append(keeping, other.apiVersion)
				}
			}
			if keeping != nil {
				p.rule = &rule{When: "!(" + hasAPIVersion(keeping) + ")", Do: []rule{*p.rule}}
			}
			merged = append(merged, p)
		}
	}
	return merged
}

// hasAPIVersion returns the condition that an instance has one of the API versions.
func hasAPIVersion(apiVersions []string) string {
	return "self.apiVersion in ['" + strings.Join(apiVersions, "', '") + "']"
}
