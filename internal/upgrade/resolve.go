package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/overlay"
)

// target is the result of the Resolve stage: the release that a request leads to, and the history that it starts from.
type target struct {
	request Request
	state   history.State
	// stateErr is set if the user may not list the revisions. The plan then assumes that there are none.
	stateErr error
	apis     kube.APIs
	// parsed is shared by the stages that parse CRDs, and by the recheck under the lock.
	parsed *crd.Cache

	// release has the objects as they were shipped, placed in their namespaces. It is empty for an uninstall.
	release   source.Release
	namespace string
	mirrors   kube.Mirrors
	// overlay is the user's patches and skips. overlaid says what they matched, and is zero for a rollback.
	overlay  overlay.Overlay
	overlaid overlay.Result
	// base is the release that another tool installed. It is nil if it is unknown, or if a revision is the base.
	base *source.Release
	// guessedBase says that base was made from live objects, and has only those that the release lacks.
	guessedBase bool

	// requirements are what the release needs from the cluster.
	requirements source.Requirements

	// These fields are set only if the release comes from a bundle.
	watched []string
	config  *olm.SubscriptionConfig
	edges   source.Edges
	pkg     string
	csv     string
	// requires is what the revision records of the requirements. Unlike those, it is set for a rollback too.
	requires *source.Dependencies

	// helm is set if the installation is a Helm release.
	helm *helmTarget
	// retires is the namespace and name of the Helm release that the installation adopts, or "".
	retires string

	// restores is the number of the revision that a rollback returns to.
	restores int
	// guessedFields lists the fields of that revision whose original value had to be inferred.
	guessedFields []plan.Mark
	// keptCRDs are the newer CRDs that a rollback leaves in place.
	keptCRDs []keptCRD

	notes []string
	// unserved has a block for each kind whose objects were left out of the release because the cluster lacks its API.
	unserved []check.Finding
}

// resolve is the first stage of planning. It reads the installation's history, and renders or loads the release that
// the request asks for.
func (u *Upgrader) resolve(ctx context.Context, request Request) (target, error) {
	u.Progress.Report("", "Reading the cluster")
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return target{}, err
	}
	t, err := u.backend(request).resolve(ctx, request, apis)
	if err != nil {
		return target{}, err
	}
	t.parsed = &crd.Cache{}
	return t.withoutUnserved().withAwaitedAPIs(), nil
}

// newTarget returns a target without a release. Each setting that the request leaves out comes from the last revision.
func newTarget(request Request, state history.State, apis kube.APIs) target {
	latest := state.Latest()
	t := target{
		request: request, state: state, apis: apis,
		namespace: cmp.Or(request.Namespace, latest.Namespace, request.DefaultNamespace, metav1.NamespaceDefault),
		mirrors:   rememberedMirrors(state, request.Operation).With(request.Mirrors),
	}
	if request.Operation != plan.Upgrade {
		return t
	}
	t.overlay = request.Overlay.Or(latest.Overlay)
	if t.watched = request.WatchNamespaces; len(t.watched) == 0 {
		t.watched = latest.WatchNamespaces
	}
	if t.config = request.Config; request.KeepConfig {
		t.config = latest.Config
	}
	return t
}

// withRevision returns the target of a rollback.
func (u *Upgrader) withRevision(ctx context.Context, t target) (target, error) {
	revision, err := t.state.Log.RollbackTarget(t.request.Revision)
	if err != nil {
		return t, err
	}
	content, err := u.History.Content(ctx, revision)
	if err == nil {
		content.Objects, err = bundle.Rekey(content.Objects, u.secretReader(ctx))
	}
	t.release = source.Release{Version: revision.Version, Source: revision.Source, Objects: content.Objects}
	t.release.Origin, t.requires = revision.Origin, revision.Requires
	t.restores, t.guessedFields, t.namespace = revision.Number, content.GuessedFields, content.Namespace
	t.watched, t.pkg, t.overlay = content.WatchNamespaces, revision.Package, content.Overlay
	t.retires = t.unretiredHelmRelease()
	t.config, t.csv = content.Config, cmp.Or(revision.CSV, revision.Cause.CSV)
	return t.withNotes(fmt.Sprintf("This returns to revision %d.", revision.Number)), err
}

// withRelease returns the target of an install or an upgrade.
func (u *Upgrader) withRelease(ctx context.Context, t target) (target, error) {
	t, err := u.withRendered(ctx, t)
	if err != nil {
		return t, err
	}
	if t, err = t.withOverlay(); err != nil {
		return t, err
	}
	if t.release, err = t.place(t.release); err != nil {
		return t, err
	}
	if len(t.release.Objects) == 0 {
		return t, fmt.Errorf("%s has nothing to apply; to remove an installation, use `opgrade uninstall`", t.release.Source)
	}
	if t, err = t.withBase(ctx); err != nil {
		return t, err
	}
	return u.withAdoptedHelmRelease(ctx, t)
}

// withBase adds the release that another tool installed, unless a revision already says what the cluster runs.
func (t target) withBase(ctx context.Context) (target, error) {
	if t.request.Base == nil {
		return t.withRunningAsBase(), nil
	}
	if t.state.Base != nil && (!t.state.OnlyCRDs() || !slices.ContainsFunc(t.release.Objects, kube.IsNoCRD)) {
		return t.withNotes(fmt.Sprintf("The base is revision %d, so --base is ignored. "+
			"To start again from another, first run `opgrade uninstall %s --orphan`.",
			t.state.Base.Number, t.request.Installation)), nil
	}
	rendered, err := t.request.Base.Render(ctx, source.Environment{
		Namespace: t.namespace, WatchNamespaces: t.watched, Mirrors: t.mirrors,
	})
	if err != nil {
		return t, err
	}
	base, err := t.place(rendered.Release)
	t.base = &base
	return t, err
}

// place puts a release's objects into the target's namespace, and keeps only the CRDs if the request asks for that.
func (t target) place(r source.Release) (source.Release, error) {
	r, err := r.InNamespace(t.namespace, t.apis.Scope)
	if t.request.CRDsOnly {
		r = r.Only(kube.IsCRD)
	}
	return r, err
}

func (t target) withNotes(notes ...string) target {
	t.notes = slices.Concat(t.notes, notes)
	return t
}

// rememberedMirrors returns the mirrors that an operation starts from. A rollback leaves out those that only a failed
// or unfinished revision had, because a wrong mirror may be why that revision did not succeed.
func rememberedMirrors(state history.State, operation plan.Operation) kube.Mirrors {
	if operation == plan.Rollback && state.Base != nil {
		return state.Base.Content.Mirrors
	}
	return state.Latest().Mirrors
}
