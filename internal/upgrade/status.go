package upgrade

import (
	"context"
	"maps"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// Installations returns the names of all installations.
func (u *Upgrader) Installations(ctx context.Context) ([]string, error) {
	logs, err := u.History.Logs(ctx)
	return slices.Sorted(maps.Keys(logs)), err
}

// Log returns an installation's revisions.
func (u *Upgrader) Log(ctx context.Context, installation string) (history.Log, error) {
	s, err := u.readLog(ctx, installation)
	if err != nil {
		return nil, err
	}
	if len(s.log) == 0 {
		return nil, u.notInstalled(installation)
	}
	return s.log, u.History.Readable(s.log)
}

// Status compares an installation with its last revision. It only reads.
func (u *Upgrader) Status(ctx context.Context, installation string) (history.Standing, error) {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return history.Standing{}, err
	}
	s, err := u.readState(ctx, installation)
	if err != nil {
		return history.Standing{}, err
	}
	if len(s.log) == 0 {
		return history.Standing{}, u.notInstalled(installation)
	}
	latest := s.latest()
	in := plan.Input{
		Installation: installation, Operation: plan.Upgrade, APIs: apis, Others: s.others, Past: s.past(nil, latest.Mirrors),
		Release: release.Release{Objects: latest.Mirrors.Rewrite(latest.Objects)},
	}
	if err := u.observe(ctx, &in); err != nil {
		return history.Standing{}, err
	}
	standing := history.Standing{Revision: s.log.Last(), Healthy: true, Edits: append([]plan.Edit{}, plan.NewDraft(in).Edits()...)}
	if base := s.base; base != nil && base.Number != standing.Number {
		standing.Base = &base.Revision
	}
	for _, o := range in.Release.Objects {
		id := release.IDOf(o)
		standing.Warnings = append(standing.Warnings, expiring(in.Live[id], time.Now())...)
		if live := in.Live[id]; (health.Matters(id.Type()) || id.Type() == release.CSV) && (live != nil || id.Type() != release.Job) {
			state := u.Cluster.Explain(ctx, live, health.Of(live))
			standing.Workloads = append(standing.Workloads, history.Workload{Object: id, State: state})
			standing.Healthy = standing.Healthy && state.Ready
		}
	}
	return standing, nil
}
