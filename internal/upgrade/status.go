package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/bundle"
	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/inventory"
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
	log, err := u.History.Log(ctx, installation)
	if err != nil {
		return nil, err
	}
	if len(log) == 0 {
		return nil, u.notInstalled(installation)
	}
	return log, u.History.Readable(log)
}

// Status compares an installation with its last revision. It only reads.
func (u *Upgrader) Status(ctx context.Context, installation string) (history.Standing, error) {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return history.Standing{}, err
	}
	return u.standing(ctx, apis, installation)
}

func (u *Upgrader) standing(ctx context.Context, apis release.APIs, installation string) (history.Standing, error) {
	s, err := u.History.State(ctx, installation)
	if err != nil {
		return history.Standing{}, err
	}
	if len(s.Log) == 0 {
		return history.Standing{}, u.notInstalled(installation)
	}
	latest := s.Latest()
	in := plan.Input{
		Installation: installation, Operation: plan.Upgrade, APIs: apis, Others: s.OtherNames(), Past: s.Past(nil, latest.Mirrors),
		Release: release.Release{Objects: latest.Mirrors.Rewrite(latest.Objects)},
	}
	if err := u.observe(ctx, &in); err != nil {
		return history.Standing{}, err
	}
	standing := history.Standing{Revision: s.Log.Last(), Healthy: true, Edits: append([]plan.Edit{}, plan.NewDraft(in).Edits()...)}
	if base := s.Base; base != nil && base.Number != standing.Number {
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

// Overview finds the installations, and the operators that opgrade did not install. What cannot
// be read is part of the result, and hides nothing else.
func (u *Upgrader) Overview(ctx context.Context) (inventory.Overview, error) {
	overview := inventory.Overview{Installations: []history.Standing{}}
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return overview, err
	}
	names, unread := u.Installations(ctx)
	for _, name := range names {
		if standing, err := u.standing(ctx, apis, name); err != nil {
			overview.Damaged = append(overview.Damaged, inventory.Damage{Installation: name, Error: err.Error()})
		} else {
			overview.Installations = append(overview.Installations, standing)
		}
	}
	overview.Operators, overview.Warnings = inventory.Operators(ctx, u.Cluster, apis, names)
	if unread != nil {
		overview.Warnings = slices.Insert(overview.Warnings, 0, unread.Error())
	}
	return overview, ctx.Err()
}

// expiring warns of a certificate that opgrade signed, since nothing renews it but an apply.
func expiring(live *release.Object, now time.Time) []string {
	if live == nil {
		return nil
	}
	end, signed := bundle.Expiry(live)
	if !signed || end.Sub(now) > bundle.RenewBefore {
		return nil
	}
	return []string{fmt.Sprintf("The webhook certificate in %s expires on %s; apply the bundle again to renew it.", release.IDOf(live), end.Format(time.DateOnly))}
}
