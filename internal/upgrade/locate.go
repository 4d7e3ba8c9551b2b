package upgrade

import (
	"cmp"
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
)

// Catalog is one package of a catalog, together with a function that loads its bundles.
type Catalog struct {
	*catalog.Package
	// Load loads a bundle by its name, as Package.Bundle does. It may use a cache.
	Load func(ctx context.Context, name string) (*bundle.Bundle, error)
}

// Location says which version of a package runs. It is zero for an operator that is not installed.
type Location struct {
	catalog.Position
	// Running is set if the operator runs without revisions. The caller passes it on in the Request for the next hop.
	Running *Running
	// Elsewhere is another namespace in which the operator runs without revisions, if it is not in the request's.
	Elsewhere string
	// Notes say what could not be checked. The caller passes them on in the same Request.
	Notes []string
}

// Locate finds the version of a package that an installation runs. It goes by the base revision. Without revisions,
// it looks for an operator that already runs where the request would install one.
func (u *Upgrader) Locate(ctx context.Context, request Request, state history.State, c Catalog) (Location, error) {
	if last := state.Log.Last(); last.Package != "" && last.Package != c.Name {
		return Location{}, fmt.Errorf("%s is an installation of the package %s, not %s; choose another name",
			last.Installation, last.Package, c.Name)
	}
	if len(state.Log) > 0 {
		return Location{Position: c.LocateBase(ctx, state)}, nil
	}
	t, err := u.resolve(ctx, request)
	if err != nil {
		return Location{}, err
	}
	s, err := u.observe(ctx, t)
	if err != nil {
		return Location{}, err
	}
	draft := newDraft(t, s)
	if t.base != nil {
		return Location{Position: c.position("", draft.Version())}, nil
	}
	return u.locateRunning(ctx, t, draft, c)
}

// LocateBase returns the position of an installation's base, or the zero Position if no revision has succeeded.
func (c Catalog) LocateBase(ctx context.Context, state history.State) catalog.Position {
	base := state.Base
	if base == nil {
		return catalog.Position{}
	}
	name := cmp.Or(base.Cause.CSV, base.CSV)
	if builds := c.Builds(base.Version); name == "" && len(builds) > 1 {
		// The revision does not name its CSV, so only its images tell the rebuilds apart.
		name, _, _ = c.identify(ctx, builds, base.Content.Objects)
	}
	return c.position(name, base.Version)
}

// identify returns the first of the named bundles whose Deployments and images are among the objects. If there is
// none, it returns the error of the first bundle that could not be loaded, if any.
func (c Catalog) identify(ctx context.Context, names []string, objects []*kube.Object) (string, *bundle.Bundle, error) {
	var unloaded error
	for _, name := range names {
		b, err := c.Load(ctx, name)
		if err == nil && b.RunBy(objects) != nil {
			return name, b, nil
		}
		unloaded = cmp.Or(unloaded, err)
	}
	return "", nil, unloaded
}

// position returns the position of an installed version. An unknown version gets a placeholder name, because the zero
// Position would mean that nothing is installed.
func (c Catalog) position(name, version string) catalog.Position {
	return cmp.Or(c.Installed(name, version), catalog.Position{Name: cmp.Or(name, "an unknown version")})
}
