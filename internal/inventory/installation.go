package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release/history"
)

// examineInstallation fills in the details of an operator from its revisions.
func (s *survey) examineInstallation(ctx context.Context, o *subject) {
	in := o.installation
	o.Health = Healthy
	for _, w := range in.Workloads {
		o.reportHealth(w.Object, w.State)
	}
	switch {
	case in.Mismatched:
		o.Health = Mismatched
	case !in.Healthy:
		o.Health = Unhealthy
	case isStopped(o.running):
		o.Health = Stopped
	}
	current := in.Revision
	if in.Status != history.Succeeded {
		o.unfinished(in.Status, fmt.Sprintf("revision %d, of version %s, is %s", in.Number, in.Version, in.Status),
			"see `opgrade status "+in.Installation+"`", versionsOf(o.workloads)...)
		o.version = runningVersion(o.running)
		if in.Base != nil {
			current = *in.Base
		}
	}
	o.Bundle, o.version = current.CSV, cmp.Or(in.Running, o.version, current.Version)
	if current.Origin.Catalog != "" {
		o.findUpdate = func(context.Context) (Update, error) { return s.updateFromCatalog(current) }
	}
	if s.KubeMinor == 0 {
		return
	}
	content, err := s.revisions.Content(ctx, current)
	if err != nil {
		o.unchecked("%v", err)
		return
	}
	o.Risks, o.sawManifests = append(o.Risks, s.removedAPIs(content.Objects)...), true
	if current.Package != "" {
		o.unchecked("whether its bundle declares a highest version of Kubernetes, " +
			"because revisions do not keep the CSV")
	}
}

// updateFromCatalog looks for a newer version in the catalog that a revision came from.
func (s *survey) updateFromCatalog(r history.Revision) (Update, error) {
	pkg, err := s.publishers.pkg(r.Origin.Catalog, r.Package)
	if err != nil {
		return Update{}, err
	}
	// A revision does not name its channel. It is the default one, unless only others have the installed version.
	var channels []string
	for _, channel := range pkg.Channels {
		if _, err := channel.Entry(cmp.Or(r.CSV, r.Version)); err == nil {
			channels = append(channels, channel.Name)
		}
	}
	name := pkg.DefaultChannel
	if len(channels) > 0 && !slices.Contains(channels, name) {
		if name = channels[0]; len(channels) > 1 {
			return Update{}, fmt.Errorf("version %s is in the channels %s", r.Version, strings.Join(channels, " and "))
		}
	}
	head, err := headOf(pkg, name)
	return Update{
		Installed: r.Version, Newest: head, Source: r.Origin.Catalog + ", channel " + name,
		Command: command("opgrade", "plan", r.Installation,
			"--catalog", r.Origin.Catalog, "--package", r.Package, "--channel", name, "--version", head),
	}, err
}
