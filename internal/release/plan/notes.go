package plan

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

func (d *Draft) allNotes(e Evidence, findings []check.Finding) []string {
	return slices.Concat(
		d.baseNote(), e.Schedule.Notes, d.notes, d.unusedDecisions(), UnusedOverrides(e.Overrides, findings),
		e.Notes, d.serverWarnings(e.DryRuns),
	)
}

// baseNote tells the user what the plan cannot know because the installed release was not given.
func (d *Draft) baseNote() []string {
	switch {
	case d.in.Past.Base != nil && !d.in.Past.Partial || d.Operation() == Install || len(d.Found) == 0:
		return nil
	case len(d.guessed) == 0:
		return []string{"The base is each object's last-applied annotation. " +
			"What you altered in a file that you applied is then no edit and is not kept, and nothing is pruned: " +
			"pass the installed release, unaltered, as --base for both."}
	}
	return []string{"There is no base, so field managers tell edits from the installer's values. " +
		"Fields that someone removed cannot be seen, and nothing is pruned: " +
		"pass the installed release as --base for both."}
}

// unusedDecisions returns a note for each --keep or --take that matches no edit. That is not an error, because an
// interrupted command must still work when it is repeated after its conflict has been resolved.
func (d *Draft) unusedDecisions() []string {
	var notes []string
	for _, id := range slices.Concat(d.in.Keep, d.in.Take) {
		if !slices.ContainsFunc(d.edits, func(e Edit) bool { return e.ID == id }) {
			notes = append(notes, fmt.Sprintf("No edit has the ID %s, so that decision has no effect.", id))
		}
	}
	return notes
}

// UnusedOverrides returns a note for each --accept or --deny that matches no finding. Without the note, a mistyped ID
// would leave a block in place for no visible reason.
func UnusedOverrides(overrides check.Overrides, findings []check.Finding) []string {
	var notes []string
	for _, id := range slices.Concat(overrides.Accept, overrides.Deny) {
		used := func(f check.Finding) bool {
			return f.ID == id || slices.Contains(overrides.Deny, id) && slices.Contains(f.Skipped(), check.CheckOf(id))
		}
		if strings.Contains(id, ":") && !slices.ContainsFunc(findings, used) {
			notes = append(notes, fmt.Sprintf("No finding has the ID %s, so that decision has no effect.", id))
		}
	}
	return notes
}

// serverWarnings returns a note for each warning that the API server gave in a dry run.
func (d *Draft) serverWarnings(runs map[kube.ID]DryRun) []string {
	var notes []string
	for _, c := range d.Changes {
		for _, warning := range shownWarnings(c.Object, runs[c.Object].Warnings) {
			// A pod security warning is about the namespace's current level. If the plan relabels the namespace,
			// podSecurity has checked the new level instead.
			if !strings.HasPrefix(warning, "would violate PodSecurity") || !d.relabels(c.Object.Namespace) {
				notes = append(notes, fmt.Sprintf("The server warns about %s: %s", c.Object, warning))
			}
		}
	}
	return notes
}

// relabels reports whether the plan changes the labels of a namespace.
func (d *Draft) relabels(namespace string) bool {
	return slices.ContainsFunc(d.Changes, func(c *Change) bool {
		return c.Object == kube.NamespaceID(namespace) && c.Result.Changes("metadata.labels")
	})
}
