package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

var (
	// ErrBlocked is the error for applying a plan that is blocked.
	ErrBlocked = errors.New("blocked; nothing was written")
	// ErrRolledBack is wrapped by the error of an apply that failed and was undone.
	ErrRolledBack = errors.New("rolled back")
)

// Apply carries out a plan, and returns the installation's revision afterwards. It records a pending revision before
// the first write. However the run ends, planning and applying the same request again therefore finishes the job.
func (u *Upgrader) Apply(ctx context.Context, p *Plan) (history.Revision, error) {
	if p.Blocked {
		return history.Revision{}, ErrBlocked
	}
	if p.Idle() {
		return p.log.Last(), u.run(ctx, p, p.log.Last())
	}
	// Taking the lock is a write to the cluster, so a folder that cannot hold the backup is reported first.
	if folder := p.request.BackupFolder; folder != "" && len(p.backups) > 0 {
		if err := backup.PrepareFolder(folder); err != nil {
			return history.Revision{}, backupFailed(err)
		}
	}
	b := u.backend(p.request)
	store, name := b.store()
	ctx, unlock, err := store.Lock(ctx, name, u.Progress)
	if err != nil {
		return history.Revision{}, err
	}
	defer unlock()

	now, err := b.log(ctx)
	if err != nil {
		return history.Revision{}, err
	}
	if !now.Same(p.log) {
		return history.Revision{}, fmt.Errorf("%s was changed by another run after the plan was made, and nothing was written; run the command again", p.Installation)
	}
	// The instances are checked before the pending revision is written, so that a failure here leaves no revision to
	// roll back.
	if err := u.recheck(ctx, p); err != nil {
		return history.Revision{}, fmt.Errorf("nothing was written: %w", p.Secrets.HideIn(err))
	}
	if err := u.saveToDisk(ctx, p); err != nil {
		return history.Revision{}, err
	}
	revision, err := u.carryOut(ctx, p)
	if revision.Status == history.Failed && p.request.RollbackOnFailure {
		err = u.undo(ctx, p, err)
	}
	if revision.Status == history.Failed && !errors.Is(err, ErrRolledBack) {
		err = u.noteStopped(ctx, p, err)
	}
	return revision, err
}

// run carries out the plan's steps for the revision r.
func (u *Upgrader) run(ctx context.Context, p *Plan, r history.Revision) error {
	if p.request.BackupFolder == "" {
		if err := u.backUp(ctx, p, r, p.backups); err != nil {
			return err
		}
	}
	deadline := time.Now().Add(cmp.Or(p.request.Timeout, DefaultTimeout))
	runner := apply.Runner{
		Cluster: u.Cluster, Progress: u.Progress.Hiding(p.Secrets), Deadline: deadline,
		Before: func(ctx context.Context, step plan.Step) error { return u.protectInstances(ctx, p, r, step) },
	}
	// Instances are always migrated as opgrade, which then hands each field back to its former manager.
	b := u.backend(p.request)
	store, _ := b.store()
	runner.Handlers = migrate.Handlers(runner, backup.NewWriter(store, r))
	runner.Cluster = b.writer()
	maps.Copy(runner.Handlers, b.handlers(runner, p))
	return p.Secrets.HideIn(runner.Run(ctx, p.Steps))
}

// carryOut records the plan's revision, runs its steps and records the outcome. The caller must hold the lock.
func (u *Upgrader) carryOut(ctx context.Context, p *Plan) (history.Revision, error) {
	if p.Operation == plan.Orphan {
		return history.Revision{}, u.History.Forget(ctx, p.log)
	}
	b := u.backend(p.request)
	log, err := b.begin(ctx, p)
	if err != nil {
		return history.Revision{}, err
	}
	revision := log.Last()
	switch err := u.run(ctx, p, revision); {
	case ctx.Err() != nil:
		return revision, interrupted(ctx, p, revision)
	case err != nil:
		return u.fail(ctx, p, revision, err)
	case p.Operation == plan.Uninstall:
		return revision, u.History.Forget(ctx, log)
	}
	revision.Status = history.Succeeded
	return revision, b.finish(ctx, p, revision)
}

// interrupted returns the error for a run whose context has ended, which leaves the revision pending.
func interrupted(ctx context.Context, p *Plan, r history.Revision) error {
	if cause := context.Cause(ctx); errors.Is(cause, history.ErrLockLost) {
		return cause
	}
	return fmt.Errorf("interrupted, with revision %d of %s pending; run the command again to finish it: %w", r.Number, p.Installation, ctx.Err())
}

// fail marks a revision as failed, and returns the error to report.
func (u *Upgrader) fail(ctx context.Context, p *Plan, r history.Revision, cause error) (history.Revision, error) {
	// The step may have failed because the server is gone, so the timeout is short. If this write fails too, the
	// revision stays pending, and the next run finishes it.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	r.Status, r.Error = history.Failed, fmt.Sprintf("%.500s", cause)
	_ = u.backend(p.request).finish(ctx, p, r)
	return r, fmt.Errorf("revision %d of %s failed: %w", r.Number, p.Installation, cause)
}
