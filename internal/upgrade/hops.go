package upgrade

import (
	"context"
	"fmt"
	"slices"
	"sync"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/bundle"
	"opgrade.dev/opgrade/internal/catalog"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/release"
)

// Bundled is the Source of a bundle. config may be nil.
func Bundled(b *bundle.Bundle, config *olm.SubscriptionConfig) Source {
	return func(_ context.Context, options bundle.Options) (bundle.Rendered, error) {
		options.Config = config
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
		return Bundled(b, nil)(ctx, options)
	}
}

// MadeOn reports whether the plan starts from the history that the caller has read.
func (p *Plan) MadeOn(log history.Log) bool { return p.log.Same(log) }

// Attribute says which policy the plan's revision is made for.
func (p *Plan) Attribute(cause history.Cause) {
	if len(p.records) > 0 {
		p.records[len(p.records)-1].Cause = cause
	}
}

// Record is what an installation has on record. It is empty if there is no such installation.
type Record struct {
	Log history.Log
	// Namespace, WatchNamespaces and Objects are those of the last revision.
	Namespace       string
	WatchNamespaces []string
	Objects         []*release.Object
}

// Recorded reads an installation's record.
func (u *Upgrader) Recorded(ctx context.Context, installation string) (Record, error) {
	s, err := u.readState(ctx, installation)
	latest := s.latest()
	return Record{Log: s.log, Namespace: latest.Namespace, WatchNamespaces: latest.WatchNamespaces, Objects: latest.Objects}, err
}

// Locate finds where in a package an installation is: at its base, or, if it has no revision, at what another tool
// runs in the place of the request's release. The zero Position is for an operator that is not installed.
func (u *Upgrader) Locate(ctx context.Context, request Request, log history.Log, p *catalog.Package) (catalog.Position, error) {
	if last := log.Last(); last.Package != "" && last.Package != p.Name {
		return catalog.Position{}, fmt.Errorf("%s is an installation of the package %s, not %s; choose another name", last.Installation, last.Package, p.Name)
	}
	base, _ := log.Current()
	switch {
	case base != nil:
		return position(p, base.Version), nil
	case len(log) > 0:
		return catalog.Position{}, nil
	}
	probe := &planning{Upgrader: u, request: request}
	if err := probe.makeDraft(ctx); err != nil {
		return catalog.Position{}, err
	}
	// CRDs alone are what an uninstall leaves.
	if probe.target.base == nil && !slices.ContainsFunc(probe.draft.Found, func(o *release.Object) bool { return release.TypeOf(o).IsWorkload() }) {
		return catalog.Position{}, nil
	}
	return position(p, probe.draft.Version()), nil
}

// position names even a version that is unknown, so that it does not pass for no installation.
func position(p *catalog.Package, version string) catalog.Position {
	if version == "" {
		return catalog.Position{Name: "an unknown version"}
	}
	return p.Locate(version)
}
