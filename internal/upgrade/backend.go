package upgrade

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// backend is where an installation's history is kept. It says what the base is, how a revision is recorded and locked,
// and under which field manager objects are written. Everything else in the pipeline is the same for each backend.
type backend interface {
	// resolve reads the history, and renders or loads the release that the request asks for.
	resolve(ctx context.Context, request Request, apis kube.APIs) (target, error)
	// writer returns the client that writes the release's objects.
	writer() *cluster.Client
	// store returns the store that holds the lock and the saved instances, and the name that they have there.
	store() (history.Store, string)
	// permissions returns what is needed to lock the installation and to record a revision.
	permissions() []cluster.Permission
	// log reads the list of revisions again.
	log(ctx context.Context) (history.Log, error)
	// begin records the plan's revision as pending, and returns the new log. The caller must hold the lock.
	begin(ctx context.Context, p *Plan) (history.Log, error)
	// handlers returns the handlers for the steps that the backend has added to the plan.
	handlers(runner apply.Runner, p *Plan) map[plan.StepKind]apply.Handler
	// finish records that the pending revision has succeeded or failed.
	finish(ctx context.Context, p *Plan, r history.Revision) error
}

func (u *Upgrader) backend(request Request) backend {
	if request.Helm != nil {
		return newHelmBackend(u.Cluster, request)
	}
	return ownBackend{u, request.Installation}
}

// ownBackend keeps the history in opgrade's own revisions.
type ownBackend struct {
	u    *Upgrader
	name string
}

func (b ownBackend) resolve(ctx context.Context, request Request, apis kube.APIs) (target, error) {
	// A user who may not read Secrets can still plan for an operator that opgrade has never applied.
	// The Observe stage confirms that from the labels of the live objects.
	state, stateErr := b.u.History.State(ctx, b.name)
	if stateErr != nil && (!apierrors.IsForbidden(stateErr) || request.WillApply || request.Operation != plan.Upgrade) {
		return target{}, stateErr
	}
	t := newTarget(request, state, apis)
	t.stateErr = stateErr
	switch {
	case request.Operation == plan.Upgrade:
		return b.u.withRelease(ctx, t)
	case len(state.Log) == 0:
		return t, b.u.notInstalled(ctx, b.name)
	case request.Operation == plan.Rollback:
		return b.u.withRevision(ctx, t)
	}
	return t, nil
}

func (b ownBackend) writer() *cluster.Client { return b.u.Cluster }

func (b ownBackend) store() (history.Store, string) { return b.u.History, b.name }

func (b ownBackend) permissions() []cluster.Permission { return b.u.History.Permissions() }

func (b ownBackend) log(ctx context.Context) (history.Log, error) {
	return b.u.History.Log(ctx, b.name)
}

// begin also deletes the oldest revisions beyond the limit.
func (b ownBackend) begin(ctx context.Context, p *Plan) (history.Log, error) {
	log := slices.Clone(p.log)
	for _, r := range p.records {
		r.Time = time.Now().UTC()
		if err := b.u.History.Write(ctx, r); err != nil {
			return nil, err
		}
		log = append(slices.DeleteFunc(log, func(old history.Revision) bool { return old.Number == r.Number }), r.Revision)
	}
	return log, b.u.History.Forget(ctx, log.Surplus())
}

func (ownBackend) handlers(apply.Runner, *Plan) map[plan.StepKind]apply.Handler { return nil }

func (b ownBackend) finish(ctx context.Context, p *Plan, r history.Revision) error {
	if r.Status == history.Succeeded {
		if err := b.u.retireHelmRelease(ctx, p.target); err != nil {
			return err
		}
		r.Admitted = b.u.admitted(ctx, p)
	}
	return b.u.History.Finish(ctx, r)
}
