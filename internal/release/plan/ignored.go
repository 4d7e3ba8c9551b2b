package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/text"
)

// ignoredContent warns of what a bundle holds and the release does not. It blocks if the plan deletes objects that may
// be in a document that could not be read.
func (d *Draft) ignoredContent() []check.Finding {
	ignored := d.in.Release.Ignored
	if len(ignored) == 0 {
		return nil
	}
	f := check.Finding{
		ID: check.NewID(check.Ignored), Check: check.Ignored, Severity: check.Warn,
		Message: "the release leaves out " + text.Count(len(ignored), "part") + " of the bundle that OLM ignores too",
		Fix:     "tell the bundle's publisher; to set a field where it belongs, use --patch",
	}
	for _, part := range ignored {
		f.Details = append(f.Details, part.What)
	}
	deleted := d.Deleted()
	if len(deleted) == 0 || !slices.ContainsFunc(ignored, func(part source.Ignored) bool { return part.Unreadable }) {
		return []check.Finding{f.About()}
	}
	f.Severity, f.Message = check.Block, f.Message+", and the plan deletes objects that may be among them"
	f.Fix = "correct the file, or accept this if the objects are meant to go"
	return []check.Finding{f.About(deleted...)}
}
