package plan

import (
	"cmp"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// DryRun is what the server said to a change.
type DryRun struct {
	// Refusal, if set, is why the change cannot be made, and Fix the way out.
	Refusal, Fix string
	// RejectedEdits are the paths of the kept edits without which the server would take it.
	RejectedEdits []string
	// Skipped, if set, is why the server could not judge it.
	Skipped string
	// DeadWebhook is the name of the admission webhook that the server could not call, if that is the reason.
	DeadWebhook string
	Warnings    []string
	// Recreate replaces the draft's update if the server refused the update only because of immutable fields.
	Recreate *Change
}

// withRecreates returns a copy of the draft that has its own changes, including the recreates that the dry runs found.
func (d *Draft) withRecreates(runs map[kube.ID]DryRun) *Draft {
	other := *d
	other.Changes = make([]*Change, len(d.Changes))
	for i, c := range d.Changes {
		other.Changes[i] = new(*cmp.Or(runs[c.Object].Recreate, c))
	}
	return &other
}

// dryRunFindings gives one finding per refusal, and one per cause of a skip.
func (d *Draft) dryRunFindings(runs map[kube.ID]DryRun) []check.Finding {
	findings := d.deadWebhookFindings(runs)
	skipped := map[string][]kube.ID{}
	for _, c := range d.Changes {
		switch run := runs[c.Object]; {
		case run.Refusal != "":
			findings = append(findings, check.Finding{
				ID: check.NewID(check.Rejected, c.Object.String()), Check: check.Rejected, Severity: check.Block, Final: true,
				Count: 1, Objects: []kube.ID{c.Object}, Message: run.Refusal, Fix: run.Fix,
			})
		case run.Skipped != "":
			skipped[run.Skipped] = append(skipped[run.Skipped], c.Object)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(skipped)) {
		objects := skipped[cause]
		findings = append(findings, check.Finding{
			ID: check.NewID(check.Unchecked, "dry-run", objects[0].String()), Check: check.Unchecked, Severity: check.Warn,
			Count: len(objects), Objects: objects, Message: "not checked by the server in a dry run: " + cause,
		})
	}
	return findings
}
