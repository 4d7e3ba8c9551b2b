package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/upgrade"
)

// catalogHelp is appended to the help of the commands that take --catalog.
const catalogHelp = `

Instead of sources, --catalog and --package follow a catalog's upgrade path from the installed
version. Each hop on the path gets its own plan and revision, once the previous hop is running.
--with-dependencies first installs or upgrades the packages that the requested version needs.`

// walk is a run of plan or apply that can follow a catalog's upgrade path, one hop at a time.
type walk struct {
	*releaseFlow
	catalog, pkg, channel, version string
	withDependencies               bool
}

// walked is the JSON output with --catalog. It is a single document, whose top-level fields are those of the last
// plan.
type walked struct {
	*plan.Plan
	// Path names the CSV of every hop.
	Path []string `json:"path"`
	// Plans holds the plan of each hop that was reached.
	Plans []*plan.Plan `json:"plans"`
}

// catalogJob returns the job that follows the catalog's upgrade path. It reads the catalog at once, unless that is an
// image, which may have a mirror that only the cluster remembers.
func (w *walk) catalogJob(ctx context.Context) (_ job, err error) {
	ref := w.expand(w.catalog)
	var p *catalog.Package
	var channel *catalog.Channel
	if !oci.IsRef(ref) {
		if p, channel, err = w.readChannel(ctx, ref, nil); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, u *upgrade.Upgrader) error {
		state, err := u.History.State(ctx, w.request.Installation)
		mirrors := state.Latest().Mirrors.With(w.request.Mirrors)
		if err == nil && p == nil {
			p, channel, err = w.readChannel(ctx, ref, mirrors)
		}
		if err != nil {
			return err
		}
		p := p.WithMirrors(mirrors)
		if w.withDependencies {
			return w.runWithDependencies(ctx, u, p, channel)
		}
		return w.runCatalog(ctx, u, p, channel)
	}, w.loadBase(ctx)
}

func (w *walk) readChannel(
	ctx context.Context, ref string, mirrors kube.Mirrors,
) (*catalog.Package, *catalog.Channel, error) {
	name, reader := cmp.Or(w.pkg, w.request.Installation), w.catalogs()
	reader.Puller.Mirrors = mirrors
	p, err := source.Cached(w.cache, ref+" "+name, func() (*catalog.Package, error) {
		return reader.ReadPackage(ctx, ref, name)
	})
	if err != nil {
		return nil, nil, err
	}
	channel, err := p.Channel(w.channel)
	return p, channel, err
}

// bundleSource returns the source of one of the package's bundles. With --wave, all clusters share it.
func (w *walk) bundleSource(ctx context.Context, p *catalog.Package, name string) source.Source {
	shared, _ := source.Cached(w.cache, p.Source()+" "+p.Name+" "+name, func() (source.Source, error) {
		return p.BundleSource(ctx, name), nil
	})
	return shared
}

func (w *walk) runCatalog(ctx context.Context, u *upgrade.Upgrader, p *catalog.Package, channel *catalog.Channel) error {
	if err := w.usePolicyConfig(ctx, u); err != nil {
		return err
	}
	hops, err := w.findHops(ctx, u, p, channel)
	if err != nil {
		return err
	}
	result := walked{Path: []string{}}
	for _, hop := range hops {
		result.Path = append(result.Path, hop.Name)
	}
	// JSON and HTML are one document for the whole walk, so they are printed at its end.
	if w.format == report.FormatJSON || w.format == report.FormatHTML {
		w.collect = func(shown *plan.Plan) { result.Plan, result.Plans = shown, append(result.Plans, shown) }
	}
	err = w.follow(ctx, u, p, channel, hops)
	switch {
	case result.Plan == nil:
		return err
	case w.format == report.FormatHTML:
		return errors.Join(err, w.printer(w.format).Walk(result.Path, result.Plans))
	}
	return errors.Join(err, w.printer(w.format).JSON(result))
}

// findHops returns the upgrade path from the installed version to the requested one. It is empty if they are the same.
func (w *walk) findHops(
	ctx context.Context, u *upgrade.Upgrader, p *catalog.Package, channel *catalog.Channel,
) ([]catalog.Hop, error) {
	end, err := channel.Entry(w.version)
	if err != nil {
		return nil, err
	}
	record, err := u.History.State(ctx, w.request.Installation)
	if err != nil {
		return nil, err
	}
	w.request.Release = w.bundleSource(ctx, p, end.Name)
	w.request.Namespace, w.request.DefaultNamespace = w.askedNamespace(), w.namespace()
	from, err := u.Locate(ctx, w.request, record, upgrade.Catalog{Package: p, Load: p.Bundle})
	if err != nil {
		return nil, err
	}
	w.request.Running, w.request.Notes = from.Running, from.Notes
	if from.Elsewhere != "" {
		w.request.Notes = append(w.request.Notes, fmt.Sprintf(
			"The operator already runs in namespace %s, and this installs a second one. To upgrade it, pass -n %[1]s.", from.Elsewhere))
	}
	hops, err := channel.Path(from.Position, end.Name)
	if len(hops) > 1 && w.request.Expect != "" && w.request.WillApply {
		return nil, fmt.Errorf("--expect covers one plan, and %s is %d hops away; add --version %s",
			end.Name, len(hops), hops[0].Version)
	}
	return hops, err
}

// follow runs the hops in order, and stops at the first that is blocked or fails. A dry run stops after one hop,
// because later plans depend on its result.
func (w *walk) follow(
	ctx context.Context, u *upgrade.Upgrader, p *catalog.Package, channel *catalog.Channel, hops []catalog.Hop,
) error {
	// Applying the same release again finishes an interrupted run and renews certificates.
	if len(hops) == 0 {
		end, _ := channel.Entry(w.version) // findHops has already checked that the entry exists.
		hops = []catalog.Hop{{Entry: end}}
	}
	last := w.request
	for i, hop := range hops {
		w.request = last
		w.request.Notes = append(hopNotes(p, channel, hops, i), last.Notes...)
		if i < len(hops)-1 {
			w.request.Release, w.request.NoWait, w.request.To = w.bundleSource(ctx, p, hop.Name), false, ""
		}
		switch err := w.run(ctx, u); {
		case i > 0 && errors.Is(err, upgrade.ErrBlocked):
			// The error does not wrap ErrBlocked, whose exit status promises that nothing was written.
			return fmt.Errorf("%s reached %s, and stays there: the hop to %s is blocked",
				w.request.Installation, hops[i-1].Name, hop.Name)
		case i > 0 && err != nil:
			return fmt.Errorf("%s reached %s; on the hop to %s: %w", w.request.Installation, hops[i-1].Name, hop.Name, err)
		case err != nil || w.dryRun:
			return err
		}
		last.Base, last.Running, last.Notes = nil, nil, nil
	}
	return nil
}

// hopNotes returns the notes for the plan of hop i: any deprecations, and the hops that remain.
func hopNotes(p *catalog.Package, channel *catalog.Channel, hops []catalog.Hop, i int) []string {
	notes := labelled(channelDeprecations(p, channel), hops[i].Name+" deprecated", hops[i].Deprecated)
	var later []string
	for _, hop := range hops[i+1:] {
		later = append(later, hop.Name)
	}
	if len(later) > 0 {
		notes = append(notes, fmt.Sprintf("This is hop %d of %d. "+
			"Still to come, each planned and checked once the one before is running: %s.",
			i+1, len(hops), strings.Join(later, ", ")))
	}
	return notes
}
