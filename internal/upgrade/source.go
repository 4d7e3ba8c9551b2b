package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
)

// Source gives a release. A bundle becomes one only once its namespace and live certificates are known.
type Source func(context.Context, bundle.Options) (bundle.Rendered, error)

// Manifests is the Source of a release that needs no rendering.
func Manifests(r source.Release) Source {
	return func(context.Context, bundle.Options) (bundle.Rendered, error) {
		return bundle.Rendered{Release: r}, nil
	}
}

// Bundled is the Source of a bundle.
func Bundled(b *bundle.Bundle) Source {
	return func(_ context.Context, options bundle.Options) (bundle.Rendered, error) {
		return bundle.Render(b, options)
	}
}

// Listed is the Source of a catalog's entry. Its bundle is loaded once, when it is first needed.
func Listed(ctx context.Context, p *catalog.Package, name string) Source {
	load := sync.OnceValues(func() (*bundle.Bundle, error) { return p.Bundle(ctx, name) })
	return func(ctx context.Context, options bundle.Options) (bundle.Rendered, error) {
		b, err := load()
		if err != nil {
			return bundle.Rendered{}, err
		}
		return Bundled(b)(ctx, options)
	}
}

var errNoBundle = errors.New("--watch-namespace applies only to a bundle, and no source is one")

// render gets the request's release, and fills in what a bundle adds to the target.
func (p *planning) render(ctx context.Context, t *target) (source.Release, error) {
	if t.watched = p.request.WatchNamespaces; len(t.watched) == 0 {
		t.watched = p.state.Latest().WatchNamespaces
	}
	if t.config = p.request.Config; p.request.KeepConfig {
		t.config = p.state.Latest().Config
	}
	rendered, err := p.request.Release(ctx, bundle.Options{
		Namespace: t.namespace, WatchNamespaces: t.watched, Config: t.config,
		Certificates: p.certificates(ctx),
	})
	switch {
	case err != nil:
		return source.Release{}, err
	case rendered.Bundle != nil:
		t.pkg, t.csv = rendered.Bundle.Package, rendered.Bundle.Name
		t.needs, t.notes = rendered.Requirements, slices.Concat(rendered.Notes, p.configNotes())
		return p.withNamespace(ctx, rendered.Release, t.namespace)
	case len(p.request.WatchNamespaces) > 0:
		return source.Release{}, errNoBundle
	}
	t.watched, t.config = nil, nil
	return rendered.Release, nil
}

// configNotes says when the policy that made the last revision could not give the bundle its config.
func (p *planning) configNotes() []string {
	last := p.state.Log.Last()
	switch {
	case !p.request.KeepConfig:
	case p.state.Latest().Config != nil:
		return []string{fmt.Sprintf(
			"No enforced policy could be read, so the subscription.config of revision %d is kept.", last.Number)}
	case last.Cause.Policy != "" && last.CSV == "": // Revisions that record no CSV record no config either.
		return []string{fmt.Sprintf("A policy made revision %d, and no enforced policy could be read. "+
			"If it has a subscription.config, this plan leaves that out.", last.Number)}
	}
	return nil
}

func (p *planning) certificates(ctx context.Context) func(kube.ID) (*kube.Object, error) {
	return func(id kube.ID) (*kube.Object, error) {
		return p.Cluster.Get(ctx, kube.Address{ID: id, Version: "v1", Resource: "secrets"})
	}
}

// withNamespace adds a bundle's namespace if it is missing, or was when the installation began.
// One that was there before is not the installation's, and others can share it.
func (p *planning) withNamespace(ctx context.Context, r source.Release, name string) (source.Release, error) {
	at := kube.NamespaceAddress(name)
	if kube.Index(r.Objects)[at.ID] != nil {
		return r, nil
	}
	if kube.Index(p.state.Latest().Objects)[at.ID] == nil {
		if live, err := p.Cluster.Get(ctx, at); live != nil || err != nil {
			return r, err
		}
	}
	namespace := &kube.Object{Object: map[string]any{"apiVersion": "v1", "kind": at.Kind, "metadata": map[string]any{"name": name}}}
	r.Objects = slices.Concat([]*kube.Object{namespace}, r.Objects)
	return r, nil
}
