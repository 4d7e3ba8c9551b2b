package upgrade

import (
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/catalog"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/release"
)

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
