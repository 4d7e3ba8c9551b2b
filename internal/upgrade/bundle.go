package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/bundle"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release"
)

// Source gives a release. A bundle becomes one only once its namespace and live certificates are known.
type Source func(context.Context, bundle.Options) (bundle.Rendered, error)

// Manifests is the Source of a release that needs no rendering.
func Manifests(r release.Release) Source {
	return func(context.Context, bundle.Options) (bundle.Rendered, error) {
		return bundle.Rendered{Release: r}, nil
	}
}

// render gets the request's release, and fills in what a bundle adds to the target.
func (p *planning) render(ctx context.Context, t *target) (release.Release, error) {
	if t.watched = p.request.WatchNamespaces; len(t.watched) == 0 {
		t.watched = p.state.latest().WatchNamespaces
	}
	rendered, err := p.request.Release(ctx, bundle.Options{
		Namespace: t.namespace, WatchNamespaces: t.watched,
		Certificates: func(id release.ID) (*release.Object, error) {
			return p.Cluster.Get(ctx, release.Address{ID: id, Version: "v1", Resource: "secrets"})
		},
	})
	switch {
	case err != nil:
		return release.Release{}, err
	case rendered.Bundle != nil:
		t.pkg, t.needs, t.notes = rendered.Bundle.Package, rendered.Requirements, rendered.Notes
		return p.withNamespace(ctx, rendered.Release, t.namespace)
	case len(p.request.WatchNamespaces) > 0:
		return release.Release{}, errors.New("--watch-namespace applies only to a bundle, and no source is one")
	}
	t.watched = nil
	return rendered.Release, nil
}

// withNamespace adds a bundle's namespace if it is missing, or was when the installation began.
// One that was there before is not the installation's, and others can share it.
func (p *planning) withNamespace(ctx context.Context, r release.Release, name string) (release.Release, error) {
	at := release.Address{ID: release.ID{Kind: "Namespace", Name: name}, Version: "v1", Resource: "namespaces"}
	if release.Index(r.Objects)[at.ID] != nil {
		return r, nil
	}
	if release.Index(p.state.latest().Objects)[at.ID] == nil {
		if live, err := p.Cluster.Get(ctx, at); live != nil || err != nil {
			return r, err
		}
	}
	namespace := &release.Object{Object: map[string]any{"apiVersion": "v1", "kind": at.Kind, "metadata": map[string]any{"name": name}}}
	r.Objects = slices.Concat([]*release.Object{namespace}, r.Objects)
	return r, nil
}

// Unmet reports what a bundle needs and the cluster lacks.
func (u *Upgrader) Unmet(ctx context.Context, needs bundle.Requirements, apis release.APIs) ([]check.Finding, error) {
	wanted, offer := check.Needs{Kubernetes: needs.MinKubeVersion, APIs: needs.APIs}, check.Offer{APIs: apis}
	for _, required := range needs.Packages {
		wanted.Packages = append(wanted.Packages, check.Package{Name: required.Name, Version: required.Range})
	}
	if wanted.Kubernetes != "" {
		info, err := u.Cluster.Discovery.ServerVersion()
		if err != nil {
			return nil, fmt.Errorf("reading the cluster's version: %w", err)
		}
		offer.Kubernetes = info.GitVersion
	}
	if len(wanted.Packages) > 0 {
		logs, err := u.History.Logs(ctx)
		if err != nil {
			return nil, err
		}
		for name, log := range logs {
			if base, _ := log.Current(); base != nil {
				offer.Packages = append(offer.Packages, check.Package{Name: cmp.Or(base.Package, name), Version: base.Version})
			}
		}
	}
	return wanted.Unmet(offer), nil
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
