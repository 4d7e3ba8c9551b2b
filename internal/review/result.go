package review

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Result is a review as data. Its JSON form is a public interface, and never contains a Secret's value.
type Result struct {
	// Against is the target branch as the user named it, and MergeBase the commit that was compared.
	Against   string `json:"against"`
	MergeBase string `json:"mergeBase"`
	// Server is the API server that was read, if any.
	Server  string `json:"server,omitempty"`
	Blocked bool   `json:"blocked"`
	// Findings are those of all units, the most severe first.
	Findings []Finding `json:"findings"`
	Clusters []Cluster `json:"clusters"`
	// Unread lists the YAML files that change, and that no unit of these clusters reads.
	Unread []string `json:"unread,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// Finding is a finding together with the change that causes it.
type Finding struct {
	check.Finding
	// Cluster is the entry folder, and Unit the unit's name.
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
	Position
}

// Position is the line that changes a unit. For a removed unit, it is a line of the merge base.
type Position struct {
	// File is relative to the repository's root.
	File string `json:"file"`
	// Line is zero if File is a folder.
	Line int `json:"line,omitempty"`
}

// Cluster is the review of one entry folder.
type Cluster struct {
	// Path is relative to the repository's root.
	Path string `json:"path"`
	// Units lists the units that change or have findings.
	Units []Unit `json:"units"`
	// Unchanged counts the other units.
	Unchanged int `json:"unchanged"`
	// Unexpanded lists those of the other units that are known not to expand.
	Unexpanded []Unexpanded `json:"unexpanded,omitempty"`
}

// Unexpanded is a unit whose objects cannot be had.
type Unexpanded struct {
	Unit   string `json:"unit"`
	Reason string `json:"reason"`
}

// Status says what a change does to a unit.
type Status string

// The statuses of a unit.
const (
	Added     Status = "added"
	Changed   Status = "changed"
	Removed   Status = "removed"
	Unchanged Status = "unchanged"
)

// Unit is the review of one unit.
type Unit struct {
	// Name has the form "HelmRelease flux-system/podinfo".
	Name   string `json:"name"`
	Status Status `json:"status"`
	Position
	// From and To are the versions of the unit's chart, if it has one.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Compared is false if the objects of both sides were not compared, so that Changes says nothing.
	Compared bool           `json:"compared"`
	Changes  []*plan.Change `json:"changes"`
	Notes    []string       `json:"notes,omitempty"`
	// Findings have the user's overrides applied. JSON has them in the Result.
	Findings []check.Finding `json:"-"`
}

func newResult(request Request, mergeBase string, clusters []Cluster) *Result {
	result := &Result{Against: request.Against, MergeBase: mergeBase, Clusters: clusters, Findings: []Finding{}}
	if request.Live != nil {
		result.Server = request.Live.Server
	}
	var all []check.Finding
	for _, c := range clusters {
		for _, u := range c.Units {
			all = append(all, u.Findings...)
			for _, f := range u.Findings {
				result.Findings = append(result.Findings,
					Finding{Finding: f, Cluster: c.Path, Unit: u.Name, Position: u.Position})
			}
		}
	}
	order := []check.Severity{check.Block, check.Warn, check.Info}
	slices.SortStableFunc(result.Findings, func(a, b Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	result.Blocked, result.Notes = check.Blocked(all), plan.UnusedOverrides(request.Overrides, all)
	return result
}
