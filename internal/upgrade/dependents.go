package upgrade

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

const (
	// rereadTimeout limits how long a plan waits for the bundles of other installations.
	rereadTimeout = 20 * time.Second
	// rereadsAtOnce limits how many of those bundles are read concurrently.
	rereadsAtOnce = 4
)

// withDependencies returns the checks' input with the target's requirements, and with what other operators require.
func (u *Upgrader) withDependencies(in check.Input, t target) check.Input {
	end := t.request.EndState
	in.Required = end.required(t)
	in.Dependents = func(ctx context.Context, thorough bool) ([]check.Package, error) {
		logs, logsErr := t.state.Others, t.stateErr
		if logs == nil && logsErr == nil { // Neither a Helm release nor a check has read opgrade's revisions.
			logs, logsErr = u.History.Logs(ctx)
		} else if logsErr == nil {
			logs = map[string]history.Log{t.request.Installation: t.state.Log}
			maps.Copy(logs, t.state.Others)
		}
		installed, err := inventory.Packages(ctx, u.Cluster, logs, t.apis)
		installed = end.replacing(installed, t.request.Installation)
		if thorough && u.Reread != nil {
			puller := *u.Reread
			puller.Mirrors = t.mirrors
			reread(ctx, puller, installed, t.request.Installation, logs)
		}
		return installed, cmp.Or(logsErr, err)
	}
	in.Packages = func(ctx context.Context) ([]check.Package, error) { return in.Dependents(ctx, false) }
	return in
}

// provider describes the target to the operators that may depend on it.
func (t target) provider() check.Provider {
	if t.helm != nil { // A Helm release is no package, and the checks see for themselves which APIs it removes.
		return check.Provider{}
	}
	name, release := t.request.Installation, t.recordedRelease()
	p := check.Provider{Installation: name, IsBundle: t.pkg != ""}
	if t.request.Operation != plan.Uninstall {
		p.Package = check.Package{Name: cmp.Or(t.pkg, name), Version: release.Version}
	}
	if last := t.request.EndState.of(name); last != nil {
		p.Package = *last
	}
	base := t.state.Base
	if base == nil {
		return p
	}
	p.IsBundle = p.IsBundle || base.Package != ""
	p.Unchanged = p.Package.Name == cmp.Or(base.Package, name) && p.Package.Version == base.Version
	kept := slices.Concat(kube.DefinedAPIs(release.Objects), t.request.EndState.APIs)
	p.Abandoned = slices.DeleteFunc(kube.DefinedAPIs(base.Content.Objects), func(api schema.GroupVersionKind) bool {
		return slices.Contains(kept, api)
	})
	return p
}

// recordedDependencies returns what the operator that will run requires, or nil if that is unknown or it is no bundle.
func (t target) recordedDependencies() *source.Dependencies {
	if t.request.CRDsOnly && t.state.Base != nil && !t.state.OnlyCRDs() {
		return t.state.Base.Requires
	}
	return t.requires
}

// reread fills in the requirements that an older revision of another installation does not record, from the source
// that the revision names. They stay unknown if that source is gone or now holds another version.
func reread(
	ctx context.Context, puller oci.Puller, installed []check.Package, own string, logs map[string]history.Log,
) {
	ctx, cancel := context.WithTimeout(ctx, rereadTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(rereadsAtOnce)
	for i, p := range installed {
		base, _ := logs[p.Installation].Current()
		if p.Requires != nil || base == nil || p.Installation == own {
			continue
		}
		group.Go(func() error {
			if b := bundleOf(ctx, puller, *base); b != nil && b.Package == p.Name && b.Version == p.Version {
				installed[i].Requires = b.Requirements.Dependencies()
			}
			return nil
		})
	}
	_ = group.Wait() // No read returns an error.
}

// bundleOf reads the bundle that a revision was made from, or returns nil. The revision's source is the bundle's image
// or folder, perhaps followed by manifests, or else a catalog followed by the name of a bundle that it embeds.
func bundleOf(ctx context.Context, puller oci.Puller, r history.Revision) *bundle.Bundle {
	ref, _, _ := strings.Cut(r.Source, ", ")
	location, name, embedded := strings.Cut(ref, ": ")
	var b *bundle.Bundle
	if !embedded && bundle.Is(ref) {
		b, _ = bundle.Read(ctx, puller, ref)
	} else if embedded && canReadAgain(location) {
		if p, err := (catalog.Reader{Puller: puller}).ReadPackage(ctx, location, r.Package); err == nil {
			b, _ = p.Bundle(ctx, name)
		}
	}
	return b
}

// canReadAgain reports whether a catalog's location is more than a pipe, which would now be another one or block.
func canReadAgain(location string) bool {
	if oci.IsRef(location) || manifest.IsURL(location) {
		return true
	}
	info, err := os.Stat(location)
	return err == nil && (info.IsDir() || info.Mode().IsRegular())
}
