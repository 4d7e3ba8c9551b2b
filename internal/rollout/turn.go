package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/upgrade"
)

// errStopped ends a cluster's wait for its lock, because another cluster has failed.
var errStopped = errors.New("the rollout has stopped")

// takeTurn plans the cluster again and upgrades it. It reports whether the cluster is healthy and ready to soak.
func (m *member) takeTurn(ctx context.Context) bool {
	shown, applyFailed := m.shown, false
	// Only an apply has to finish when the rollout stops. Whatever only reads ends with it.
	err := m.Requests(m.untilStop, m.u, false, func(untilStop context.Context, request upgrade.Request) error {
		if request.BackupFolder != "" { // A backup must say which cluster it is from.
			request.BackupFolder = filepath.Join(request.BackupFolder, url.QueryEscape(m.Context))
		}
		p, err := m.planAgain(untilStop, request, shown)
		if err != nil {
			return err
		}
		if shown != nil {
			m.monitor, shown = newMonitor(m.u, p, m.options.Soak), nil
		}
		m.monitor.follow(untilStop, request, p)
		if err := cmp.Or(untilStop.Err(), m.monitor.denied()); err != nil {
			return err
		}
		err = m.apply(ctx, p)
		applyFailed = err != nil
		return err
	})
	switch {
	case err == nil:
		m.healthySince, err = m.monitor.begin(ctx, m.result.Written)
		return m.passes(ctx, err)
	case ctx.Err() != nil || errors.Is(err, errStopped) || !applyFailed && m.untilStop.Err() != nil:
	case applyFailed:
		m.fail(ctx, err, m.monitor.changed && m.monitor.revision.Status == history.Failed)
	default:
		m.stop()
		m.refuse(err)
	}
	return false
}

// planAgain returns the plan to apply for a request. shown is nil if no plan was shown for it.
func (m *member) planAgain(ctx context.Context, request upgrade.Request, shown *proposal) (*upgrade.Plan, error) {
	// Apply would roll back before it reports the failure, and more clusters could start in that time.
	request.RollbackOnFailure = false
	var p *upgrade.Plan
	err := m.whileAnswering(ctx, func(ctx context.Context) (err error) {
		p, err = m.plan(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err = objection(shown, proposal{Plan: p.Plan, idle: p.Idle()}); err != nil || shown == nil {
		m.keep(p.Plan)
	}
	return p, err
}

func (m *member) apply(ctx context.Context, p *upgrade.Plan) error {
	before := m.monitor.revision
	m.result.State, m.result.To, m.result.Revision = Unfinished, p.To, before.Number
	if p.Idle() {
		m.u.Progress.Report("Up to date", "")
		return nil
	}
	m.result.Written = true
	revision, err := m.u.Apply(ctx, p)
	// A run that was killed leaves its lock behind. If the holder is alive, the second attempt fails too.
	if held, locked := errors.AsType[history.HeldError](err); locked {
		m.u.Progress.Report("Waiting for the lock of "+held.Holder+" to expire", "")
		if sleep(m.untilStop, held.Remaining); m.untilStop.Err() != nil {
			return errStopped
		}
		revision, err = m.u.Apply(ctx, p)
	}
	if revision.Number != 0 {
		m.monitor.revision, m.result.Revision = revision, revision.Number
		m.monitor.changed = m.monitor.changed || !onlyRepairs(before, revision)
	}
	return err
}

// onlyRepairs reports whether a revision has successfully applied the release of the one before again.
func onlyRepairs(before, r history.Revision) bool {
	return before.Status == history.Succeeded && r.Status == history.Succeeded && before.Digest == r.Digest
}

// soak watches the cluster until the wave's soak is over or the rollout stops, and then runs the health test.
func (m *member) soak(ctx context.Context, soaked <-chan struct{}) {
	const shortest, longest = 250 * time.Millisecond, 10 * time.Second
	for {
		m.u.Progress.Report("Soak", time.Since(m.healthySince).Round(time.Second).String()+" so far")
		select {
		case <-soaked:
		case <-m.untilStop.Done():
		case <-time.After(min(max(m.options.Soak/10, shortest), longest)):
		}
		select {
		case <-soaked: // Once the soak is over, each cluster of the wave gets its verdict even if another has failed.
			if m.passes(ctx, m.monitor.finish(ctx)) {
				m.conclude()
			}
			return
		default:
			if m.untilStop.Err() != nil || !m.passes(ctx, m.monitor.sample(ctx)) {
				return
			}
		}
	}
}

// conclude ends the turn of a cluster that has passed the health test. If the test was incomplete and that is denied,
// the cluster fails. It is not rolled back, because nothing is known to be wrong with it.
func (m *member) conclude() {
	m.result.State = Done
	if err := m.monitor.denied(); err != nil {
		m.stop()
		m.result.State, m.result.Error = Failed, err.Error()
	}
}

// passes acts on the result of one part of the health test, and reports whether the cluster can go on.
func (m *member) passes(ctx context.Context, result error) bool {
	if result != nil && ctx.Err() == nil {
		m.fail(ctx, m.monitor.secrets.HideIn(result), m.monitor.undoable())
	}
	return result == nil
}

// fail stops the rollout. It then rolls the cluster back, if that was asked for and there is an upgrade to undo.
func (m *member) fail(ctx context.Context, cause error, undoable bool) {
	m.stop()
	m.result.State, m.result.Error = Failed, cause.Error()
	if !m.monitor.request.RollbackOnFailure {
		return
	}
	if !undoable {
		m.result.Error += "; it was not rolled back, because this run has no upgrade to undo"
		return
	}
	revision, err := m.rollBack(ctx)
	if err != nil {
		m.result.Error += "; and it was not rolled back: " + err.Error()
		return
	}
	m.result.State, m.result.Revision = RolledBack, revision.Number
	m.result.Error += fmt.Sprintf("; rolled back to revision %d", revision.Restores)
}

func (m *member) rollBack(ctx context.Context) (history.Revision, error) {
	m.u.Progress.Report("Roll back", "")
	if err := m.monitor.stillCurrent(ctx); err != nil {
		return history.Revision{}, err
	}
	back, err := m.u.Plan(ctx, m.monitor.request.Unattended())
	if err == nil {
		err = objection(nil, proposal{Plan: back.Plan})
	}
	if err != nil {
		return history.Revision{}, err
	}
	m.result.Written = true
	return m.u.Apply(ctx, back)
}
