package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/release/common"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/chart"
)

// HelmRequest is the part of a Request that makes it one for a Helm release. The Request's Installation is the
// release's name, and its Operation is plan.Upgrade or plan.Rollback.
type HelmRequest struct {
	// Chart has the chart and the values of an upgrade. The backend fills in the rest.
	Chart chart.Request
	// Install allows an upgrade to install a release that does not exist.
	Install         bool
	CreateNamespace bool
	NoHooks         bool
	SkipCRDs        bool
	// KeepManifest makes a repeated request use the manifest that it has deployed, even if the chart renders another
	// one each time. A rollout needs that to tell which clusters it has finished.
	KeepManifest bool
	// MaxHistory is how many records are kept. Zero keeps them all.
	MaxHistory int
	// Description replaces the words in which `helm history` describes the revision once it has succeeded.
	Description string
}

// helmBackend keeps the history in Helm's records, and writes as Helm's field manager, so that Helm goes on working.
//
// The records alone say which revisions exist and how they ended, because Helm may run at any time. They have no room
// for what else opgrade knows, such as the kept edits, the objects in crds/ and the saved instances. For each record
// that it writes, opgrade keeps those in a supplement, which is a revision of its own in the release's namespace.
type helmBackend struct {
	name        string
	records     helm.Store
	supplements history.Store
}

func newHelmBackend(client *cluster.Client, request Request) helmBackend {
	namespace := request.statelessNamespace()
	return helmBackend{
		name:        request.Installation,
		records:     helm.Store{Cluster: client.As(owner.HelmManager), Namespace: namespace, Driver: request.HelmDriver},
		supplements: history.Store{Cluster: client, Namespace: namespace},
	}
}

// runOf returns the value of helm.RunLabel that ties a record to its supplement.
func runOf(supplement history.Revision) string {
	return fmt.Sprintf("%d-%d", supplement.Number, supplement.Time.UnixNano())
}

// supplements reports whether r is the supplement of the record that e describes.
func supplements(r history.Revision, e helm.Entry) bool {
	return r.Number == e.Revision && runOf(r) == e.Run
}

func (b helmBackend) writer() *cluster.Client { return b.records.Cluster }

func (b helmBackend) store() (history.Store, string) {
	return b.supplements, history.HelmPrefix + b.name
}

func (b helmBackend) permissions() []cluster.Permission {
	all := b.supplements.Permissions()
	return append(all, slices.DeleteFunc(b.records.Permissions(), func(p cluster.Permission) bool {
		return slices.Contains(all, p)
	})...)
}

func (b helmBackend) log(ctx context.Context) (history.Log, error) {
	entries, err := b.records.History(ctx, b.name)
	return b.logOf(entries), err
}

// logOf returns Helm's history in opgrade's terms.
func (b helmBackend) logOf(entries helm.History) history.Log {
	_, name := b.store()
	var log history.Log
	for _, e := range entries {
		r := history.Revision{Installation: name, Number: e.Revision, Time: e.Created, Status: history.Failed}
		if e.Status.IsPending() {
			r.Status = history.Pending
		} else if e.Status == common.StatusDeployed || e.Status == common.StatusSuperseded {
			r.Status = history.Succeeded
		}
		log = append(log, r)
	}
	return log
}

// begin writes the supplement first, so that a pending record of opgrade's always has one.
func (b helmBackend) begin(ctx context.Context, p *Plan) (history.Log, error) {
	h, supplement := p.target.helm, p.records[0]
	surplus := append(slices.Clone(h.earlier()), helm.Entry{Status: common.StatusPendingUpgrade}).
		Surplus(p.request.Helm.MaxHistory)
	stale := slices.DeleteFunc(slices.Clone(h.supplements), func(s history.Revision) bool {
		return slices.ContainsFunc(h.entries[len(surplus):], func(e helm.Entry) bool { return supplements(s, e) })
	})
	if err := b.supplements.Forget(ctx, stale); err != nil {
		return nil, err
	}
	if !h.resumes {
		supplement.Time = time.Now().UTC()
	}
	if err := b.supplements.Write(ctx, supplement); err != nil {
		return nil, err
	}
	if !h.resumes {
		labels := map[string]string{}
		maps.Copy(labels, h.next.Labels)
		labels[helm.RunLabel] = runOf(supplement.Revision)
		h.next.Labels, h.next.Info.LastDeployed = labels, supplement.Time
		if err := b.records.Create(ctx, h.next); err != nil {
			return nil, err
		}
	}
	_, attempts := h.earlier().Current()
	for _, e := range attempts {
		if !e.Status.IsPending() {
			continue
		}
		if err := b.tieSupplement(ctx, e.Revision); err != nil {
			return nil, err
		}
		why := fmt.Sprintf("Interrupted, and replaced by revision %d", h.next.Version)
		if err := b.records.SetStatus(ctx, b.name, e.Revision, common.StatusFailed, why); err != nil {
			return nil, err
		}
	}
	return append(b.logOf(h.earlier()), supplement.Revision), b.records.Delete(ctx, b.name, surplus)
}

// tieSupplement makes a record the owner of its supplement, so that `helm uninstall` leaves none behind. It is called
// when a revision ends, because no instances are saved with it after that.
func (b helmBackend) tieSupplement(ctx context.Context, revision int) error {
	record, err := b.records.AsOwner(ctx, b.name, revision)
	if err != nil {
		return err
	}
	store, name := b.store()
	return store.SetOwner(ctx, name, revision, record)
}

func (b helmBackend) handlers(runner apply.Runner, p *Plan) map[plan.StepKind]apply.Handler {
	h, progress := p.target.helm, 0
	if h.resumes {
		progress = h.entries.Last().HookProgress
	}
	return map[plan.StepKind]apply.Handler{plan.StepHook: b.records.HookHandler(runner, h.next, progress)}
}

// finish marks the new record as deployed last of all, so that a run which is killed before that is resumed.
func (b helmBackend) finish(ctx context.Context, p *Plan, r history.Revision) error {
	h := p.target.helm
	what := strings.ToUpper(string(h.operation[:1])) + string(h.operation[1:])
	if r.Status == history.Failed {
		h.next.SetStatus(common.StatusFailed, fmt.Sprintf("%s %q failed: %s", what, b.name, r.Error))
		return errors.Join(b.records.Update(ctx, h.next), b.tieSupplement(ctx, r.Number))
	}
	var group errgroup.Group
	group.Go(func() error { return b.tieSupplement(ctx, r.Number) })
	group.Go(func() error {
		return b.records.Supersede(ctx, b.name, h.earlier(), cmp.Or(h.base, &helmRevision{}).record)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	description := what + " complete"
	if h.operation == plan.Rollback {
		description = fmt.Sprintf("Rollback to %d", r.Restores)
	}
	h.next.SetStatus(common.StatusDeployed, cmp.Or(p.request.Helm.Description, description))
	return b.records.Update(ctx, h.next)
}
