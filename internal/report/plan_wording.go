package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// This file words the parts of a PlanView. Renderers do the escaping.

// namedObjects is the number of a finding's objects that are listed by name. The rest are only counted.
const namedObjects = 5

// title returns a heading such as "Upgrade widget 1.0.0 → 2.0.0".
func title(p *plan.Plan) string {
	verb := map[plan.Operation]string{
		plan.Install: "Install", plan.Upgrade: "Upgrade", plan.Rollback: "Roll back",
		plan.Uninstall: "Uninstall", plan.Orphan: "Forget",
		plan.MigrateStorage: "Migrate the storage of",
	}[p.Operation]
	words := []string{cmp.Or(verb, "Check"), p.Installation}
	switch {
	case p.Operation == plan.Uninstall || p.Operation == plan.Orphan:
		words = append(words, p.From)
	case p.From == p.To || p.Operation != plan.Upgrade && p.From == "":
		words = append(words, p.To)
	default:
		words = append(words, cmp.Or(p.From, "unknown"), "→", cmp.Or(p.To, "unknown"))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func clusterName(p *plan.Plan) string {
	if p.Context == "" {
		return p.Server
	}
	return fmt.Sprintf("context %s, %s", p.Context, p.Server)
}

// summary returns one line that counts a plan's changes, edits and findings.
func summary(p *plan.Plan) string {
	tally := map[string]int{"adopt": len(p.Adopted)}
	for _, c := range p.Changes {
		if c.ReplacedBy == nil {
			tally[string(shownAction(c))]++
		}
	}
	for _, e := range p.Edits {
		tally[string(e.Outcome)]++
	}
	for _, f := range p.Findings {
		tally[string(f.Severity)]++
	}
	var changes, rest []string
	for _, action := range []string{"create", "update", "rename", "recreate", "delete", "retain", "adopt"} {
		if n := tally[action]; n > 0 {
			changes = append(changes, fmt.Sprintf("%d to %s", n, action))
		}
	}
	if p.RewritesInstances() {
		changes = append(changes, "instances to rewrite")
	}
	for _, part := range []struct{ key, noun, then string }{
		{string(merge.Kept), "edit", " kept"}, {string(merge.Taken), "edit", " given up"},
		{string(check.Block), "block", ""}, {string(check.Warn), "warning", ""},
	} {
		if n := tally[part.key]; n > 0 {
			rest = append(rest, text.Count(n, part.noun)+part.then)
		}
	}
	if len(changes) == 0 && p.Operation == plan.Check {
		return cmp.Or(strings.Join(rest, ", "), "Nothing blocks")
	}
	return strings.TrimSuffix(cmp.Or(strings.Join(changes, ", "), "No changes")+"; "+strings.Join(rest, ", "), "; ")
}

// verdict says whether a plan can go ahead. It reserves "Nothing blocks" for a plan without warnings, because a warning
// may be about something that could not be checked.
func verdict(p *plan.Plan) string {
	switch {
	case p.Blocked:
		return "Blocked."
	case slices.ContainsFunc(p.Findings, func(f check.Finding) bool { return f.Severity == check.Warn }):
		return "Can go ahead, but read the findings first."
	case p.Server == "" && p.Operation != plan.Check:
		return "Nothing blocks in these files; no cluster was checked."
	}
	return "Nothing blocks."
}

// editValues describes an edit's live value, the field managers that set it, and the release's values.
func (b *viewBuilder) editValues(e plan.Edit) string {
	live := b.valueAt(e.Path, e.Live)
	if e.Live == nil {
		live = "removed"
	}
	if len(e.Managers) > 0 {
		live += " by " + strings.Join(e.Managers, ", ")
	}
	switch {
	case e.Base == nil && e.Live == nil && !e.Doubtful:
		return "permissions removed by someone; the release adds " + b.valueAt(e.Path, e.New)
	case e.Doubtful || e.Outcome == merge.Kept && e.New != nil:
		return live + "; the release has " + b.valueAt(e.Path, e.New)
	case e.Outcome == merge.Kept:
		return live
	}
	return fmt.Sprintf("%s; the release had %s and has %s",
		live, b.valueAt(e.Path, e.Base), b.valueAt(e.Path, e.New))
}

// names lists the first few objects, followed by "and N more" if count is larger.
func names(objects []kube.ID, count int) string {
	var named []string
	for _, id := range objects[:min(len(objects), namedObjects)] {
		named = append(named, id.String())
	}
	return text.List(named, count)
}

// notes returns the plan's notes, preceded by one that lists any skipped hooks.
func notes(p *plan.Plan) []string {
	if len(p.Hooks) == 0 {
		return p.Notes
	}
	var hooks []string
	for _, id := range p.Hooks {
		hooks = append(hooks, id.String())
	}
	return append([]string{"Skipped Helm and Argo CD hooks: " + strings.Join(hooks, ", ")}, p.Notes...)
}
