package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
)

// Dependency is an installation that must be installed or upgraded before another.
type Dependency struct {
	catalog.Choice
	Installation string
	// IsNew is true if the installation has no revision yet.
	IsNew bool
}

// Request returns the request for the dependency, given the request and the latest revision of the installation that
// needs it. Only the options that concern the whole run carry over. A new dependency also inherits that installation's
// mirrors and watched namespaces.
func (d Dependency) Request(asked Request, latest history.Content) Request {
	request := Request{
		Installation: d.Installation, Operation: plan.Upgrade, EndState: asked.EndState,
		Options:   plan.Options{Decisions: asked.Decisions, Adopt: asked.Adopt},
		Overrides: asked.Overrides, Mirrors: asked.Mirrors,
		HelmDriver: asked.HelmDriver, BackupFolder: asked.BackupFolder,
		WillApply: asked.WillApply, Timeout: asked.Timeout, RollbackOnFailure: asked.RollbackOnFailure,
	}
	if d.IsNew {
		request.Mirrors, request.WatchNamespaces = latest.Mirrors.With(asked.Mirrors), asked.WatchNamespaces
		if len(asked.WatchNamespaces) == 0 {
			request.WatchNamespaces = latest.WatchNamespaces
		}
	}
	return request
}

// Dependencies returns what must be installed or upgraded, in order, before an installation can move to a bundle, and
// the state in which all of them end up. Nothing about such a run is stored: after an interruption, the same call
// returns the dependencies that are left.
func (u *Upgrader) Dependencies(
	ctx context.Context, installation string, root catalog.Choice,
) ([]Dependency, EndState, error) {
	logs, err := u.History.Logs(ctx)
	if err != nil {
		return nil, EndState{}, err
	}
	cluster, names, err := u.presentPackages(ctx, logs)
	if err != nil {
		return nil, EndState{}, err
	}
	whole, err := root.Package.Catalog(ctx)
	if err != nil {
		return nil, EndState{}, err
	}
	loaded := map[string]*bundle.Bundle{}
	chosen, err := whole.Dependencies(root, cluster, func(c catalog.Choice) (source.Dependencies, error) {
		b, err := c.Package.Bundle(ctx, c.Name)
		if err != nil {
			return source.Dependencies{}, err
		}
		loaded[c.Package.Name] = b // The last bundle that is loaded of a package is the chosen one.
		return *b.Requirements.Dependencies(), nil
	})
	if err != nil {
		return nil, EndState{}, fmt.Errorf("choosing dependencies: %w", err)
	}
	names[root.Package.Name] = installation
	var dependencies []Dependency
	end := EndState{Requirements: map[string]source.Requirements{}}
	for _, c := range append(chosen, root) {
		b, name := loaded[c.Package.Name], cmp.Or(names[c.Package.Name], c.Package.Name)
		if end.of(name) != nil {
			return nil, EndState{}, fmt.Errorf("%s is the name of a dependency; choose another name", name)
		}
		dependencies = append(dependencies, Dependency{Choice: c, Installation: name, IsNew: len(logs[name]) == 0})
		end.APIs, end.Requirements[name] = append(end.APIs, b.APIs()...), b.Requirements
		end.Packages = append(end.Packages, check.Package{
			Name: b.Package, Version: b.Version, Installation: name, Requires: b.Requirements.Dependencies(),
		})
	}
	return dependencies[:len(chosen)], end, nil
}

// presentPackages describes the cluster's packages, and returns the name of each one's installation.
func (u *Upgrader) presentPackages(
	ctx context.Context, logs map[string]history.Log,
) (catalog.Cluster, map[string]string, error) {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return catalog.Cluster{}, nil, err
	}
	installed, err := inventory.Packages(ctx, u.Cluster, logs, apis)
	if err != nil {
		return catalog.Cluster{}, nil, fmt.Errorf("looking for the dependencies that OLM has installed: %w", err)
	}
	cluster, names := catalog.Cluster{Serves: apis.Serves}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		if last := logs[name].Last(); last.Package != "" && last.Status != history.Succeeded {
			cluster.Unfinished, names[last.Package] = append(cluster.Unfinished, last.Package), name
		}
	}
	for _, p := range installed {
		present := catalog.Present{Package: p.Name, Version: p.Version}
		if p.Requires != nil {
			present.Requires = *p.Requires
		}
		switch base, _ := logs[p.Installation].Current(); {
		case base == nil:
			present.Fixed = "OLM manages it"
		case base.Package == "":
			present.Fixed = "it was not installed from a bundle"
		default:
			present.CSV, names[p.Name] = base.CSV, p.Installation
		}
		cluster.Present = append(cluster.Present, present)
	}
	return cluster, names, nil
}

// Overlap returns an error if two plans would create the same object, which neither plan can show by itself. They may
// share a Namespace and a service account.
func Overlap(plans []*plan.Plan) error {
	creators := map[kube.ID]string{}
	for _, p := range plans {
		for _, c := range p.Changes {
			if t := c.Object.Type(); c.Action != plan.Create || t == kube.Namespace || t == kube.ServiceAccount {
				continue
			}
			if first := creators[c.Object]; first != "" {
				return fmt.Errorf("both %s and %s have %s, and nothing was written; "+
					"first install %[1]s by itself, in another namespace or with --skip",
					first, p.Installation, c.Object)
			}
			creators[c.Object] = p.Installation
		}
	}
	return nil
}

// RefuseSecondCopy returns an error if the plan of a new dependency would take over CRDs without the operator that they
// came with. That operator probably runs in another namespace, and the two would then reconcile the same instances.
func RefuseSecondCopy(request Request, p *plan.Plan) error {
	i := slices.IndexFunc(p.Adopted, func(id kube.ID) bool { return id.Type() == kube.CRD })
	if i < 0 || request.Running != nil || request.Adopt {
		return nil
	}
	return fmt.Errorf("%s exists already, so the operator may run in another namespace; take it over first with "+
		"`opgrade apply %s --catalog CATALOG -n NAMESPACE`, or pass --adopt if it does not run",
		p.Adopted[i], request.Installation)
}
