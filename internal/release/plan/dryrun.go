package plan

import (
	"cmp"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// DryRun is the API server's answer to the dry run of a change.
type DryRun struct {
	// Refusal, if set, is why the change cannot be made.
	Refusal string
	// Fix tells the user what to do about the refusal.
	Fix string
	// RejectedEdits are the paths of the kept edits that cause the refusal.
	RejectedEdits []string
	// Skipped, if set, is why the API server could not check the change.
	Skipped string
	// DeadWebhook names the admission webhook that the API server could not call, if that is why the check was
	// skipped.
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

// dryRunFindings returns a finding for each refused change, and one for each reason why dry runs were skipped.
func (d *Draft) dryRunFindings(runs map[kube.ID]DryRun) []check.Finding {
	findings := d.deadWebhookFindings(runs)
	skipped := map[string][]kube.ID{}
	for _, c := range d.Changes {
		switch run := runs[c.Object]; {
		case run.Refusal != "":
			findings = append(findings, check.Finding{
				ID: check.NewID(check.Rejected, c.Object.String()), Check: check.Rejected, Severity: check.Block,
				Final: true, Count: 1, Objects: []kube.ID{c.Object}, Message: run.Refusal, Fix: run.Fix,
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
