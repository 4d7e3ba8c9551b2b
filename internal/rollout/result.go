package rollout

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// State is how far a cluster has got.
type State string

// These are the states.
const (
	// Planned is a cluster that has a plan, and whose turn has not come.
	Planned State = "planned"
	// Blocked is a cluster whose plan blocks, has changed or could not be made.
	Blocked State = "blocked"
	// Unreachable is a cluster that did not answer while it was planned.
	Unreachable State = "unreachable"
	// Skipped is a cluster that was left alone, because the rollout stopped before its turn.
	Skipped State = "skipped"
	// Unfinished is a cluster whose turn had begun when the rollout stopped, and that has not passed the health test.
	Unfinished State = "unfinished"
	// Failed is a cluster whose apply or health test failed.
	Failed State = "failed"
	// RolledBack is a cluster that failed, and that runs its earlier release again.
	RolledBack State = "rolled-back"
	// Done is a cluster that runs the new release, and has passed its soak and health test.
	Done State = "done"
)

// stops reports whether a cluster in this state stops the rollout.
func (s State) stops() bool {
	return s == Blocked || s == Unreachable || s == Failed || s == RolledBack
}

// Report is the state of a rollout. Its JSON form is a public interface.
type Report struct {
	// Soak is a duration such as 30m0s.
	Soak     string `json:"soak"`
	Parallel int    `json:"parallel"`
	// Clusters are in the order of their turns.
	Clusters []Result `json:"clusters"`
	Plans    []Group  `json:"plans"`
}

// Result is the state of one cluster.
type Result struct {
	Context string `json:"context"`
	Server  string `json:"server,omitempty"`
	// Wave is counted from 1.
	Wave  int   `json:"wave"`
	State State `json:"state"`
	// From is the version that the cluster ran when it was planned, and To that of its latest plan.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// UpToDate reports that the cluster's plan has nothing to write.
	UpToDate bool `json:"upToDate"`
	// Written reports that this run has begun to write to the cluster.
	Written bool `json:"written"`
	// Revision is the revision that the cluster's turn ended with.
	Revision int    `json:"revision,omitempty"`
	Error    string `json:"error,omitempty"`
	// Notes say what the health test could not check.
	Notes []string `json:"notes,omitempty"`
}

// Group is a plan that one or more clusters have. The plan itself names a cluster only if there is just one.
type Group struct {
	Contexts []string `json:"contexts"`
	*plan.Plan
}

// forCluster returns a copy of a plan that names another cluster.
func forCluster(p *plan.Plan, context, server string) *plan.Plan {
	other := *p
	other.Context, other.Server = context, server
	return &other
}

// fingerprint is the same for the equal plans of different clusters. It covers all that is shown of a plan, because
// plans with one digest can still differ in their findings.
func fingerprint(p *plan.Plan) [sha256.Size]byte {
	content, _ := json.Marshal(forCluster(p, "", "")) // A plan's values came from JSON, so they encode.
	return sha256.Sum256(content)
}

// groupEqual puts equal plans together.
func groupEqual(plans []*plan.Plan) []Group {
	groups, position := []Group{}, map[[sha256.Size]byte]int{}
	for _, p := range plans {
		key := fingerprint(p)
		if i, seen := position[key]; seen {
			groups[i] = Group{Contexts: append(groups[i].Contexts, p.Context), Plan: forCluster(p, "", "")}
		} else {
			position[key] = len(groups)
			groups = append(groups, Group{Contexts: []string{p.Context}, Plan: p})
		}
	}
	return groups
}

// proposal is a plan without what is needed to apply it.
type proposal struct {
	*plan.Plan
	idle bool
}

// objection returns the reason not to apply the plan that was made at a cluster's turn, or nil. shown is the plan that
// was shown for it, and is nil for a later hop through a catalog, which cannot be planned in advance.
func objection(shown *proposal, now proposal) error {
	blocks := func(f check.Finding) bool { return f.Severity == check.Block }
	if i := slices.IndexFunc(now.Findings, blocks); i >= 0 {
		return fmt.Errorf("%s: %s", now.Findings[i].Check, now.Findings[i].Message)
	}
	if now.Blocked {
		return errors.New("its plan is blocked")
	}
	if shown != nil && (shown.Digest != now.Digest || shown.idle != now.idle) {
		return errors.New("its plan has changed since it was shown; run the command again to see the new one")
	}
	return nil
}

// finalError returns the error that a rollout ends with, or nil. The error wraps upgrade.ErrBlocked, whose exit status
// promises that nothing was written, only if that holds for every cluster.
func finalError(results []Result, interrupted bool) error {
	var reasons []string
	blocked := true
	for _, r := range results {
		if r.State.stops() {
			reasons = append(reasons, text.Printable(r.Context+": "+r.Error))
		}
		blocked = blocked && !r.Written && r.State != Failed && r.State != RolledBack
	}
	const shown = 10
	list := strings.Join(slices.Insert(text.Shorten(reasons, shown), 0, ""), "\n")
	switch {
	case interrupted:
		return errors.New("interrupted; run the command again to go on" + list)
	case len(reasons) == 0:
		return nil
	case blocked:
		return fmt.Errorf("%w%s", upgrade.ErrBlocked, list)
	}
	return errors.New("the rollout stopped; fix the cause, and run the command again to go on" + list)
}
