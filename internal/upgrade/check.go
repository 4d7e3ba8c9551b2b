package upgrade

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// Check judges the request's release for another tool that will apply it, and returns a plan of findings alone.
// It needs no installation and no right to write, and passes over owners and edits.
func (u *Upgrader) Check(ctx context.Context, request Request) (*plan.Plan, error) {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	rendered, err := request.unsigned(ctx, request.Release)
	if err != nil {
		return nil, err
	}
	if err := request.checkWatchNamespaces(rendered); err != nil {
		return nil, err
	}
	checked, err := request.placed(rendered.Release, apis)
	if err != nil {
		return nil, err
	}
	secrets := kube.SecretValuesOf(checked.Objects)
	running := u.running(ctx, checked, apis)
	var m preview.Migration
	if request.Rules != nil || request.To != "" { // Unasked, no other tool runs the release's own rules.
		if m, err = preview.NewMigration(request.Rules, request.To, running, checked); err != nil {
			return nil, err
		}
	}
	found, err := check.Run(ctx, check.Input{
		Operation: check.Upgrade, Applier: check.ByOtherTool, After: checked.Objects, APIs: apis,
		Required: check.RequiredBy(rendered.Requirements), Packages: u.installedPackages(apis),
		Migrators: m.Migrators(), Progress: u.reportChecked,
	}, live.NewReader(u.Cluster, apis, nil))
	if err != nil {
		return nil, secrets.HideIn(err)
	}
	notRun := request.Overrides.Lacking(check.NeedsDraft|check.NeedsBase|check.NeedsRevisions|check.NeedsDryRun,
		"`opgrade check` makes no dry run and reads no revision")
	evidence := plan.Evidence{
		Findings:  slices.Concat(found.Findings, m.Warnings(), notRun),
		Overrides: request.Overrides, Notes: checkNotes(checked, m.Rules != nil),
	}
	summary := source.Release{Version: checked.Version, Hooks: checked.Hooks}
	finished := plan.NewDraft(plan.Input{Operation: plan.Check, Release: summary}).Finish(evidence)
	finished.HideSecrets(secrets)
	finished.From, finished.Server = running.Version, u.Cluster.Server
	return finished, nil
}

// running returns the release's workloads as they are now, as far as they can be read.
func (u *Upgrader) running(ctx context.Context, next source.Release, apis kube.APIs) source.Release {
	var live []*kube.Object
	for _, o := range next.Objects {
		if at, served := apis.Locate(kube.IDOf(o), ""); served && at.Type().IsWorkload() {
			if found, _ := u.Cluster.Find(ctx, at); found != nil {
				live = append(live, found)
			}
		}
	}
	return source.Release{Version: kube.VersionOf(live), Objects: live}
}

func checkNotes(checked source.Release, migrated bool) []string {
	var notes []string
	if !slices.ContainsFunc(checked.Objects, kube.IsCRD) {
		notes = append(notes, "The release has no CRD. `helm template` leaves out those in crds/ unless it is given --include-crds.")
	}
	switch shipped, _ := preview.ShippedRules(checked.Objects); { // Rules that do not parse are of no use to anyone.
	case migrated:
		notes = append(notes, "Instances are judged as they are after the migration, which must be run before the new CRDs are applied.")
	case shipped != nil:
		notes = append(notes, "The release ships migration rules. `opgrade apply` runs them and other tools do not, so instances are judged as they are now.")
	}
	return notes
}

// unsigned gives a release to judge and never to apply: a bundle gets no certificate, so no Secret is read.
func (r Request) unsigned(ctx context.Context, from source.Source) (source.Rendered, error) {
	return from.Render(ctx, source.Environment{Namespace: r.statelessNamespace(), WatchNamespaces: r.WatchNamespaces})
}

// checkWatchNamespaces refuses --watch-namespace if it applies to none of the sources.
func (r Request) checkWatchNamespaces(sources ...source.Rendered) error {
	isBundle := func(r source.Rendered) bool { return r.Package != nil }
	if len(r.WatchNamespaces) > 0 && !slices.ContainsFunc(sources, isBundle) {
		return errNoBundle
	}
	return nil
}

// placed returns a release as it would be sent: in its namespace, and on its mirrors.
func (r Request) placed(shipped source.Release, apis kube.APIs) (source.Release, error) {
	placed, err := shipped.InNamespace(r.statelessNamespace(), apis.Scope)
	placed.Objects = kube.Mirrors{}.With(r.Mirrors).Rewrite(placed.Objects)
	return placed, err
}

func (r Request) statelessNamespace() string {
	return cmp.Or(r.Namespace, r.DefaultNamespace, metav1.NamespaceDefault)
}
