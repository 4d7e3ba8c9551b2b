package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/upgrade"
)

// errStopped ends a cluster's turn before its next apply, because another cluster has failed.
var errStopped = errors.New("the rollout has stopped")

// takeTurn plans the cluster again and upgrades it. It reports whether the cluster is healthy and ready to soak.
func (m *member) takeTurn(ctx context.Context) bool {
	ahead := slices.Clone(m.shown)
	// culprit is the installation whose apply has failed, as opposed to its plan.
	var culprit *monitor
	err := m.Requests(ctx, m.u, false, func(ctx context.Context, request upgrade.Request) error {
		if request.BackupFolder != "" { // A backup must say which cluster it is from.
			request.BackupFolder = filepath.Join(request.BackupFolder, url.QueryEscape(m.Context))
		}
		p, err := m.planAgain(ctx, request, &ahead)
		if err != nil {
			return err
		}
		monitor := m.monitorFor(p)
		if monitor.follow(ctx, request, p); m.going.Err() != nil {
			return errStopped
		}
		if err = m.apply(ctx, p, monitor); err != nil {
			culprit = monitor
		}
		return err
	})
	switch {
	case err == nil:
		return m.test(ctx, func(monitor *monitor) error {
			since, err := monitor.begin(ctx, m.result.Written)
			if since.After(m.healthySince) {
				m.healthySince = since
			}
			return err
		})
	case ctx.Err() != nil || errors.Is(err, errStopped):
	case culprit != nil:
		m.fail(ctx, culprit, err, culprit.revision.Status == history.Failed && culprit.changed)
	default:
		m.stop()
		m.refuse(err)
	}
	return false
}

// planAgain returns the plan to apply for a request. ahead has the plans that were shown and have not had their turn,
// and loses the one for this request.
func (m *member) planAgain(ctx context.Context, request upgrade.Request, ahead *[]proposal) (*upgrade.Plan, error) {
	// The rollback is left to fail, which first stops the other clusters from starting.
	request.RollbackOnFailure = false
	p, err := m.plan(ctx, request)
	if err != nil {
		return nil, err
	}
	var shown *proposal
	if i := slices.IndexFunc(*ahead, func(s proposal) bool { return s.Installation == p.Installation }); i >= 0 {
		shown, *ahead = new((*ahead)[i]), slices.Delete(*ahead, i, i+1)
	}
	now := proposal{Plan: p.Plan, idle: p.Idle()}
	if err = objection(shown, now); err != nil || shown == nil {
		m.unshown = append(m.unshown, now)
	}
	return p, err
}

// monitorFor returns the monitor of a plan's installation. All hops of an upgrade path share one.
func (m *member) monitorFor(p *upgrade.Plan) *monitor {
	for _, monitor := range m.monitors {
		if monitor.request.Installation == p.Installation {
			return monitor
		}
	}
	// A chart that draws random values never has an idle plan, so the versions count too.
	reached := p.Idle() || p.To != "" && p.From == p.To
	added := &monitor{
		u: m.u, resumed: resumedFrom(p.Log(), reached, time.Now().Add(-m.options.Soak-recent)),
		wereReady: sets.New[kube.ID](), unchecked: sets.New[string](),
	}
	m.monitors = append(m.monitors, added)
	return added
}

func (m *member) apply(ctx context.Context, p *upgrade.Plan, monitor *monitor) error {
	m.result.State, m.result.To, m.result.Revision = Unfinished, p.To, monitor.revision.Number
	if p.Idle() {
		m.u.Progress.Report("Up to date", "")
		return nil
	}
	m.result.Written = true
	revision, err := m.u.Apply(ctx, p)
	// A run that was killed leaves its lock behind. If the holder is alive, the second attempt fails too.
	if held, locked := errors.AsType[history.HeldError](err); locked {
		m.u.Progress.Report("Waiting for the lock of "+held.Holder+" to expire", "")
		if sleep(m.going, held.Remaining); m.going.Err() != nil {
			return errStopped
		}
		revision, err = m.u.Apply(ctx, p)
	}
	if revision.Number != 0 {
		repairs := revision.Status == history.Succeeded && monitor.revision.Status == history.Succeeded &&
			revision.Digest == monitor.revision.Digest
		monitor.revision, monitor.changed, m.result.Revision = revision, monitor.changed || !repairs, revision.Number
	}
	return err
}

// soak watches the cluster until the wave's soak is over or the rollout stops, and then runs the health test.
func (m *member) soak(ctx context.Context, soaked <-chan struct{}) {
	const shortest, longest = 250 * time.Millisecond, 10 * time.Second
	for {
		m.u.Progress.Report("Soak", "")
		m.u.Progress.Report("", "healthy for "+time.Since(m.healthySince).Round(time.Second).String())
		select {
		case <-soaked:
		case <-m.going.Done():
		case <-time.After(min(max(m.options.Soak/10, shortest), longest)):
		}
		select {
		case <-soaked: // This comes first, so that each cluster of the wave gets its verdict even if another has failed.
			if m.test(ctx, func(monitor *monitor) error { return monitor.finish(ctx) }) {
				m.result.State = Done
			}
			return
		default:
			if m.going.Err() != nil || !m.test(ctx, func(monitor *monitor) error { return monitor.sample(ctx) }) {
				return
			}
		}
	}
}

// test runs one part of the health test on each of the cluster's installations, and reports whether all pass.
func (m *member) test(ctx context.Context, part func(*monitor) error) bool {
	for _, monitor := range m.monitors {
		err := part(monitor)
		if ctx.Err() != nil {
			return false
		}
		if err != nil {
			// An upgrade of long ago is unlikely to be the cause, and undoing it could do more harm.
			m.fail(ctx, monitor, monitor.secrets.HideIn(err), monitor.changed || !monitor.resumed.IsZero())
			return false
		}
	}
	return true
}

// fail stops the rollout. It then rolls the installation back, if that was asked for and there is an upgrade to undo.
func (m *member) fail(ctx context.Context, culprit *monitor, cause error, undoable bool) {
	m.stop()
	m.result.State, m.result.Error = Failed, cause.Error()
	if !culprit.request.RollbackOnFailure {
		return
	}
	if !undoable {
		m.result.Error += "; it was not rolled back, because there is no recent upgrade to undo"
		return
	}
	revision, err := m.rollBack(ctx, culprit)
	if err != nil {
		m.result.Error += "; and it was not rolled back: " + err.Error()
		return
	}
	m.result.State, m.result.Revision = RolledBack, revision.Number
	m.result.Error += fmt.Sprintf("; rolled back to revision %d", revision.Restores)
}

func (m *member) rollBack(ctx context.Context, culprit *monitor) (history.Revision, error) {
	m.u.Progress.Report("Roll back", "")
	if err := culprit.stillCurrent(ctx); err != nil {
		return history.Revision{}, err
	}
	back, err := m.u.Plan(ctx, culprit.request.Unattended())
	if err == nil {
		err = objection(nil, proposal{Plan: back.Plan})
	}
	if err != nil {
		return history.Revision{}, err
	}
	m.result.Written = true
	return m.u.Apply(ctx, back)
}
