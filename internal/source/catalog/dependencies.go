package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/text"
)

// Choice is a bundle that an operator is to end up at.
type Choice struct {
	Package *Package
	Channel *Channel
	Entry
}

// Present is a package that a cluster has.
type Present struct {
	// CSV is empty if it is unknown.
	Package, CSV, Version string
	// Fixed says why the package cannot be upgraded from the catalog, as a clause. It is empty if it can.
	Fixed    string
	Requires source.Dependencies
}

// Cluster is what the choice of dependencies starts from.
type Cluster struct {
	Present []Present
	// Unfinished names the packages whose last install or upgrade has not succeeded.
	Unfinished []string
	Serves     func(schema.GroupVersionKind) bool
}

// errNarrowed means that a requirement rules out a bundle that was already chosen.
var errNarrowed = errors.New("a choice must be made again")

// Dependencies returns the bundles to install or upgrade to so that root's requirements are met, each after those that
// it depends on. requires returns the requirements of a bundle. A requirement that nothing in the catalog provides is
// left to the checks.
//
// Like OLM, it keeps what is installed, and otherwise prefers the default channel and then the entry nearest the head.
// Unlike OLM, it is no solver: it never tries another version of one package to make room for another package, and it
// does not choose between packages.
func (c *Catalog) Dependencies(
	root Choice, cluster Cluster, requires func(Choice) (source.Dependencies, error),
) ([]Choice, error) {
	r := resolver{catalog: c, cluster: cluster, root: root, requires: requires, needs: map[string][]need{}}
	for { // Each round adds a need, and a catalog has only so many.
		r.chosen, r.order = map[string]*Choice{root.Package.Name: &root}, nil
		if err := r.visit(root); !errors.Is(err, errNarrowed) {
			return r.order, err
		}
	}
}

type resolver struct {
	catalog  *Catalog
	cluster  Cluster
	root     Choice
	requires func(Choice) (source.Dependencies, error)
	// needs holds everything that has been asked of each package, in any round.
	needs map[string][]need
	// chosen holds this round's choice for each package. A nil entry keeps what is installed.
	chosen map[string]*Choice
	order  []Choice
}

// need is what one bundle asks of a package: a range of versions, or else an API.
type need struct {
	by       string
	versions source.RequiredPackage
	api      schema.GroupVersionKind
}

func (n need) String() string {
	if n.api.Empty() {
		return fmt.Sprintf("%s needs %s", n.by, n.versions)
	}
	return fmt.Sprintf("%s needs %s at %s", n.by, n.api.Kind, n.api.GroupVersion())
}

// metBy reports whether one of the package's bundles meets every need.
func metBy(needs []need, p *Package, name, version string) bool {
	return !slices.ContainsFunc(needs, func(n need) bool {
		return !n.versions.Allows(version) || !n.api.Empty() && !slices.Contains(p.Provides(name), n.api)
	})
}

// visit chooses the dependencies of a bundle. Packages come before APIs, because a required package often settles
// which one provides an API.
func (r *resolver) visit(dependent Choice) error {
	required, err := r.requires(dependent)
	if err != nil {
		return err
	}
	for _, versions := range required.Packages {
		i := slices.IndexFunc(r.catalog.Packages, func(p *Package) bool { return p.Name == versions.Name })
		if i < 0 {
			continue
		}
		if err := r.meet(r.catalog.Packages[i], need{by: dependent.Name, versions: versions}); err != nil {
			return err
		}
	}
	for _, api := range required.APIs {
		n := need{by: dependent.Name, api: schema.GroupVersionKind(api)}
		p, err := r.provider(n)
		if p != nil {
			err = r.meet(p, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// provider returns the package that is to provide an API, or nil if none has to or none can.
func (r *resolver) provider(n need) (*Package, error) {
	if slices.Contains(r.root.Package.Provides(r.root.Name), n.api) {
		return nil, nil
	}
	var all, inUse []*Package
	for _, p := range r.catalog.Providers(n.api) {
		if p.Name == r.root.Package.Name {
			continue
		}
		all = append(all, p)
		if slices.Contains(r.cluster.Unfinished, p.Name) { // Its CRDs may be served although it does not run.
			return p, nil
		}
		if _, chosen := r.chosen[p.Name]; chosen || len(r.present(p)) > 0 {
			inUse = append(inUse, p)
		}
	}
	switch {
	case len(inUse) == 1 && r.chosen[inUse[0].Name] != nil:
		return inUse[0], nil
	case len(all) == 0 || r.cluster.Serves(n.api):
		return nil, nil
	case len(inUse) == 1:
		return inUse[0], nil
	case len(all) == 1:
		return all[0], nil
	}
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.Name
	}
	return nil, fmt.Errorf("%s, which several packages provide: %s; install one of them first",
		n, strings.Join(names, ", "))
}

func (r *resolver) present(p *Package) []Present {
	return slices.DeleteFunc(slices.Clone(r.cluster.Present), func(has Present) bool { return has.Package != p.Name })
}

// meet adds a need for a package, and chooses the package's bundle if this round has not yet.
func (r *resolver) meet(p *Package, n need) error {
	if !slices.Contains(r.needs[p.Name], n) {
		r.needs[p.Name] = append(r.needs[p.Name], n)
	}
	needs := r.needs[p.Name]
	suffices := slices.ContainsFunc(r.present(p), func(has Present) bool {
		return metBy(needs, p, p.Installed(has.CSV, has.Version).Name, has.Version)
	})
	earlier, decided := r.chosen[p.Name]
	switch {
	case earlier != nil && metBy(needs, p, earlier.Name, earlier.Version.String()):
		return nil
	case p.Name == r.root.Package.Name:
		return fmt.Errorf("%s, and the requested bundle is %s; choose another --version", n, r.root.Name)
	case earlier == nil && suffices:
		r.chosen[p.Name] = nil
		return nil
	case decided:
		return errNarrowed
	}
	choice, err := r.choose(p, needs)
	if err != nil {
		return err
	}
	r.chosen[p.Name] = &choice
	if err := r.visit(choice); err != nil {
		return err
	}
	r.order = append(r.order, choice)
	return nil
}

// choose returns the best bundle that meets the needs, and that the installed version can be upgraded to.
func (r *resolver) choose(p *Package, needs []need) (Choice, error) {
	var reasons []string
	for _, n := range needs {
		reasons = append(reasons, n.String())
	}
	wanted := strings.Join(reasons, " and ")
	offered, err := p.byPreference()
	if err != nil {
		return Choice{}, fmt.Errorf("%s: %w", wanted, err)
	}
	fitting := slices.DeleteFunc(slices.Clone(offered), func(c Choice) bool {
		return !metBy(needs, p, c.Name, c.Version.String())
	})
	if len(fitting) == 0 {
		return Choice{}, fmt.Errorf("%s, and no bundle of %s fits; the catalog has %s", wanted, p.Name, listed(offered))
	}
	candidates, err := r.reachable(p, fitting)
	if err != nil {
		return Choice{}, fmt.Errorf("%s, which %s would meet, but %w", wanted, listed(fitting), err)
	}
	// If every candidate breaks another installed operator, the plan's findings say so, and can be accepted.
	bystanders := r.bystanders(p)
	i := slices.IndexFunc(candidates, func(c Choice) bool { return metBy(bystanders, p, c.Name, c.Version.String()) })
	return candidates[max(i, 0)], nil
}

// reachable returns the bundles that the installed version of a package has an upgrade path to, or all of them if the
// package is not installed.
func (r *resolver) reachable(p *Package, bundles []Choice) ([]Choice, error) {
	present := r.present(p)
	switch {
	case len(present) == 0:
		return bundles, nil
	case len(present) > 1:
		return nil, fmt.Errorf("%s is installed %d times; upgrade one of them first", p.Name, len(present))
	case present[0].Fixed != "":
		return nil, fmt.Errorf("the cluster has %s %s, and %s; upgrade it first",
			p.Name, present[0].Version, present[0].Fixed)
	}
	from := p.Installed(present[0].CSV, present[0].Version)
	bundles = slices.DeleteFunc(slices.Clone(bundles), func(c Choice) bool {
		_, err := c.Channel.Path(from, c.Name)
		return err != nil
	})
	if len(bundles) == 0 {
		return nil, fmt.Errorf("the catalog has no path there from the installed %s; "+
			"roll it back or uninstall it first", from)
	}
	return bundles, nil
}

// bystanders returns the versions of a package that the installed operators outside the plan need.
func (r *resolver) bystanders(p *Package) []need {
	var needs []need
	for _, has := range r.cluster.Present {
		for _, versions := range has.Requires.Packages {
			if versions.Name == p.Name && r.chosen[has.Package] == nil {
				needs = append(needs, need{by: has.Package, versions: versions})
			}
		}
	}
	return needs
}

// listed names the first few distinct bundles.
func listed(bundles []Choice) string {
	const most = 8
	var names []string
	for _, c := range bundles {
		if !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	return text.First(names, most)
}

// Catalog reads all packages of the catalog that p came from. An image is read by the same digest.
func (p *Package) Catalog(ctx context.Context) (*Catalog, error) {
	return Reader{Puller: p.puller}.Read(ctx, p.ref)
}
