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
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// target is the release that a request comes to, as shipped and in its namespace.
type target struct {
	source.Release
	// base is the request's, unless there are revisions.
	base      *source.Release
	namespace string
	mirrors   kube.Mirrors
	// guessedBase says that base was made from live objects, and has only those that the release lacks.
	guessedBase bool
	// watched, config, pkg, csv and needs belong to a bundle.
	watched []string
	config  *olm.SubscriptionConfig
	pkg     string
	csv     string
	needs   bundle.Requirements
	// restores and doubts are those of the revision that a rollback returns to.
	restores int
	doubts   []plan.Mark
	notes    []string
	// unserved are the blocks for the objects that are left out because the cluster lacks their API.
	unserved []check.Finding
}

func (p *planning) findTarget(ctx context.Context) (target, error) {
	request, latest := p.request, p.state.Latest()
	t := target{
		namespace: cmp.Or(request.Namespace, latest.Namespace, request.DefaultNamespace, metav1.NamespaceDefault),
		mirrors:   latest.Mirrors.With(request.Mirrors),
	}
	switch {
	case request.Operation == plan.Upgrade:
		err := p.placeRelease(ctx, &t)
		p.leaveOutUnserved(&t)
		return t, err
	case len(p.state.Log) == 0:
		return t, p.notInstalled(ctx, request.Installation)
	case request.Operation == plan.Rollback:
		revision, err := p.state.Log.RollbackTarget(request.Revision)
		if err != nil {
			return t, err
		}
		content, err := p.History.Content(ctx, revision)
		if err == nil {
			content.Objects, err = bundle.Rekey(content.Objects, p.certificates(ctx))
		}
		t.Release = source.Release{Version: revision.Version, Source: revision.Source, Objects: content.Objects}
		t.restores, t.doubts, t.namespace = revision.Number, content.GuessedFields, content.Namespace
		t.watched, t.pkg = content.WatchNamespaces, revision.Package
		t.config, t.csv = content.Config, cmp.Or(revision.CSV, revision.Cause.CSV)
		t.notes = []string{fmt.Sprintf("This returns to revision %d.", revision.Number)}
		p.leaveOutUnserved(&t)
		return t, err
	}
	return t, nil
}

func (p *planning) placeRelease(ctx context.Context, t *target) error {
	request := p.request
	rendered, err := p.render(ctx, t)
	if err != nil {
		return err
	}
	if t.Release, err = p.place(rendered, t.namespace); err != nil {
		return err
	}
	if len(t.Objects) == 0 {
		return fmt.Errorf("%s has nothing to apply; to remove an installation, use `opgrade uninstall`", t.Source)
	}
	switch {
	case request.Base == nil:
		p.replaceRunning(t)
	case p.state.Base != nil && (!p.state.OnlyCRDs() || !slices.ContainsFunc(t.Objects, kube.IsNoCRD)):
		t.notes = append(t.notes, fmt.Sprintf("The base is revision %d, so --base is ignored. To start again from another, first run `opgrade uninstall %s --orphan`.",
			p.state.Base.Number, request.Installation))
	default:
		base, err := request.Base(ctx, bundle.Options{Namespace: t.namespace, WatchNamespaces: t.watched})
		if err != nil {
			return err
		}
		placed, err := p.place(base.Release, t.namespace)
		t.base = &placed
		return err
	}
	return nil
}

func (p *planning) place(r source.Release, namespace string) (source.Release, error) {
	r, err := r.InNamespace(namespace, p.apis.Scope)
	if p.request.CRDsOnly {
		r = r.Only(kube.IsCRD)
	}
	return r, err
}

// shipped returns the release to record. With CRDsOnly, the installation's other objects stay in it.
func (p *planning) shipped() source.Release {
	shipped := p.target.Release
	if p.request.CRDsOnly && p.state.Base != nil {
		if rest := slices.DeleteFunc(slices.Clone(p.state.Base.Content.Objects), kube.IsCRD); len(rest) > 0 {
			shipped.Objects, shipped.Version = append(rest, shipped.Objects...), p.state.Base.Version
		}
	}
	return shipped
}
