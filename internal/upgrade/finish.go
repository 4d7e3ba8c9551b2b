package upgrade

import (
	"slices"

	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// finish is the last stage of planning. It puts the results of the other stages together into the plan, and adds the
// revisions and backups that Apply writes first. It changes none of its inputs, and does not use the cluster.
func finish(t target, draft *plan.Draft, e evaluation, s schedule.Schedule, v verification) *Plan {
	request, backups := t.request, backupsFor(t.request, draft, e, s)
	evidence := plan.Evidence{
		DryRuns:     v.dryRuns,
		Findings:    slices.Concat(e.findings, s.Findings, e.deleted.findings, v.findings),
		Notes:       slices.Concat(request.Notes, t.notes, s.Notes),
		Overrides:   request.Overrides,
		Reviewed:    request.Expect != "",
		Schedule:    s.Steps,
		Parsed:      t.parsed,
		WithoutKeys: bundle.WithoutKeys,
	}
	if len(backups) > 0 && request.BackupFolder != "" {
		evidence.Notes = append(evidence.Notes,
			"Before anything is written, the instances concerned are saved to a file in "+request.BackupFolder+".")
	}
	if request.Await != nil {
		evidence.Await = request.Await(draft.After)
	}
	if t.helm != nil {
		evidence = t.helm.addTo(evidence, draft, v.hookFindings)
	}
	finished := draft.Finish(evidence)
	if request.Operation == plan.Rollback && !draft.Mismatched() {
		// After a failed upgrade, the rollback starts from the version that failed, which is not the base's.
		finished.From = t.state.Log.Last().Version
	}
	finished.Expect(request.Expect)
	return &Plan{
		Plan: finished, request: request, log: t.state.Log,
		records: records(t, draft, e, s, finished), backups: backups, saved: backup.Fingerprints{},
		target: t, draft: draft, evaluation: e, schedule: s,
	}
}
