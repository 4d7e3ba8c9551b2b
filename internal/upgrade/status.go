package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/text"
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
		return nil, u.notInstalled(ctx, installation)
	}
	return log, u.History.Readable(log)
}

// Status compares an installation with its last revision. It only reads.
func (u *Upgrader) Status(ctx context.Context, installation string) (history.InstallationStatus, error) {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return history.InstallationStatus{}, err
	}
	logs, err := u.History.Logs(ctx)
	if err != nil {
		return history.InstallationStatus{}, err
	}
	return u.statusOf(ctx, apis, logs, installation)
}

// statusOf is Status for a caller that has already listed the APIs and the revisions.
func (u *Upgrader) statusOf(
	ctx context.Context, apis kube.APIs, logs map[string]history.Log, installation string,
) (history.InstallationStatus, error) {
	s, err := u.History.StateOf(ctx, logs[installation])
	if err != nil {
		return history.InstallationStatus{}, err
	}
	if len(s.Log) == 0 {
		return history.InstallationStatus{}, u.notInstalled(ctx, installation)
	}
	in := reapplyInput(apis, s)
	found, err := u.readLive(ctx, in)
	if err != nil {
		return history.InstallationStatus{}, err
	}
	in = found.addTo(in)
	owners := map[string]history.Log{}
	// Only the installations that own one of these objects matter. Listing all would make Overview quadratic.
	for _, live := range in.Live {
		if name := kube.InstallationOf(live); name != installation && logs[name] != nil {
			in.Others, owners[name] = append(in.Others, name), logs[name]
		}
	}
	in.Accounts.With = otherPackages(owners, s.Log.Last().Package)
	status := compare(s.Log.Last(), plan.NewDraft(in))
	if base := s.Base; base != nil && base.Number != status.Number {
		status.Base = &base.Revision
	}
	return u.withHealth(ctx, status, in), nil
}

// compare returns how the cluster differs from the last revision. draft is a draft of applying that revision again.
func compare(last history.Revision, draft *plan.Draft) history.InstallationStatus {
	status := history.InstallationStatus{
		Revision: last, Mismatched: draft.Mismatched(), Healthy: !draft.Mismatched(),
		Edits: append([]plan.Edit{}, draft.Edits()...),
	}
	if last.Status == history.Succeeded || status.Mismatched { // An unfinished revision may have run either version.
		status.Running = draft.Running()
	}
	for _, f := range slices.Concat(draft.Mismatches(), draft.ForeignOwners()) {
		objects := text.List([]string{f.Objects[0].String()}, f.Count)
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s: %s; %s.", objects, f.Message, f.Fix))
	}
	return status
}

// Overview finds the installations, and the operators that opgrade did not install. If something cannot be read, the
// result says so and still has everything else. It returns an error if the cluster cannot be reached.
func (u *Upgrader) Overview(ctx context.Context, surveyor *inventory.Surveyor) (inventory.Overview, error) {
	overview := inventory.Overview{Server: u.Cluster.Server, Installations: []inventory.Installation{}}
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return overview, err
	}
	overview.Kubernetes = apis.Kubernetes.Version
	logs, unread := u.History.Logs(ctx)
	names := slices.Sorted(maps.Keys(logs))
	for _, name := range names {
		if status, err := u.statusOf(ctx, apis, logs, name); err != nil {
			overview.Damaged = append(overview.Damaged, inventory.Damage{Installation: name, Error: err.Error()})
		} else {
			overview.Installations = append(overview.Installations, inventory.Installation{InstallationStatus: status})
		}
	}
	surveyor.Survey(ctx, u.History, apis, &overview)
	if unread != nil {
		overview.Warnings = slices.Insert(overview.Warnings, 0, unread.Error())
	} else {
		overview.Warnings = append(overview.Warnings, u.unrecordedWarnings(ctx, names)...)
	}
	if len(overview.Warnings) > 0 { // A cluster that has gone away must not pass for one with few operators.
		_, err = u.Cluster.APIs(ctx)
	}
	return overview, cmp.Or(ctx.Err(), err)
}

// expiring returns a warning if live is a certificate that opgrade issued and that expires soon.
// Only an apply renews such a certificate.
func expiring(live *kube.Object, now time.Time) []string {
	if live == nil {
		return nil
	}
	end, signed := bundle.Expiry(live)
	if !signed || end.Sub(now) > bundle.RenewBefore {
		return nil
	}
	return []string{fmt.Sprintf("The webhook certificate in %s expires on %s; apply the bundle again to renew it.",
		kube.IDOf(live), end.Format(time.DateOnly))}
}
