package upgrade

import (
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Unattended returns the request for a rollback that runs with nobody there to decide. The rollback keeps every edit
// that it can.
func (r Request) Unattended() Request {
	back := Request{
		Installation: r.Installation, Operation: plan.Rollback, WillApply: r.WillApply,
		Timeout: r.Timeout, Await: r.Await, BackupFolder: r.BackupFolder,
		Options: plan.Options{
			NoWait: r.NoWait, Adopt: r.Adopt, KeepInstances: true,
			Decisions: plan.Decisions{OnConflict: merge.Kept, KeepDropped: true},
		},
		// An object that the upgrade recreated has to be recreated again to roll it back. Refused pods and missing
		// references lose no data, and blocking on them would leave the failed release in place.
		Overrides: check.Overrides{
			Accept: []string{string(check.Recreate), string(check.RefusedPods), string(check.MissingReference)},
		},
	}
	if r.Helm != nil {
		back.Helm = &HelmRequest{NoHooks: r.Helm.NoHooks, MaxHistory: r.Helm.MaxHistory}
		back.HelmDriver, back.Namespace = r.HelmDriver, r.statelessNamespace()
	}
	return back
}

// undo rolls a failed plan back to the last succeeded revision, unless the rollback is blocked. The caller must hold
// the lock.
func (u *Upgrader) undo(ctx context.Context, failed *Plan, cause error) error {
	u.Progress.Report("Roll back", "")
	back, err := u.Plan(ctx, failed.request.Unattended())
	if err == nil && back.Blocked {
		command := "opgrade rollback"
		if failed.request.Helm != nil {
			command = "opgrade helm rollback"
		}
		block := back.Findings[0]
		err = fmt.Errorf("%s: %s; see `%s %s`", block.Check, block.Message, command, failed.Installation)
	}
	if err == nil {
		err = u.saveToDisk(ctx, back)
	}
	var revision history.Revision
	if err == nil {
		revision, err = u.carryOut(ctx, back)
	}
	if err != nil {
		return fmt.Errorf("%w; and it was not rolled back: %w", cause, err)
	}
	for _, c := range back.Changes {
		if c.Action == plan.Retain {
			u.Progress.Report(fmt.Sprintf("Retained %s: %s", c.Object, c.Reason), "")
		}
	}
	return fmt.Errorf("%w; %w to revision %d", cause, ErrRolledBack, revision.Restores)
}
