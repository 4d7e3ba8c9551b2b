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

// Check runs the checks on a release that another tool will apply, and returns a plan that has only findings. It
// needs no installation and writes nothing. It looks at owners, edits and deletions only if that tool is Helm.
func (u *Upgrader) Check(ctx context.Context, request Request, helm PlainHelm) (*plan.Plan, error) {
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	var forecast helmForecast
	if helm.Chart != nil {
		forecast, err = u.forecastChart(ctx, request, helm, apis)
		request.Release = source.Func(func(context.Context, source.Environment) (source.Rendered, error) {
			return source.Rendered{Release: forecast.output.Release()}, nil
		})
	} else {
		forecast, err = u.forecastTemplated(ctx, request, helm, apis)
	}
	if err != nil {
		return nil, err
	}
	request.Namespace = cmp.Or(forecast.release.Namespace, request.Namespace)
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
	reader := live.NewReader(u.Cluster, apis, nil)
	// The checks that need a workload which cannot be read get the same error, and report it.
	workloads, _ := check.RunningWorkloads(ctx, reader, checked.Objects, kube.Type.IsWorkload)
	running := source.Release{Version: kube.VersionOf(workloads), Objects: workloads}
	var m preview.Migration
	// Other tools do not run the rules that a release ships, so rules count only if the user asks for a migration.
	if request.Rules != nil || request.To != "" {
		if m, err = preview.NewMigration(request.Rules, request.To, running, checked); err != nil {
			return nil, err
		}
		m.Origin = request.RulesOrigin
	}
	from, to := comparableVersions(running, checked)
	in := u.withDependencies(forecast.addTo(check.Input{
		Operation: check.Upgrade, Applier: check.ByOtherTool, After: checked.Objects, APIs: apis,
		From: from, To: to, Edges: rendered.Edges,
		Migrators: m.Migrators(), Progress: u.reportChecked, Provided: checked.Hooks,
	}), target{apis: apis, requirements: rendered.Requirements})
	if rendered.Package != nil {
		in.Provider.Package = check.Package{Name: rendered.Package.Name, Version: checked.Version}
	}
	found, err := check.Run(ctx, in, reader)
	if err != nil {
		return nil, secrets.HideIn(err)
	}
	notRun := forecast.notRun(request.Overrides)
	if from == "" {
		notRun = append(notRun, request.Overrides.Lacking(check.NeedsVersions,
			"no workload of the release runs with a version that can be read")...)
	}
	notRun = append(notRun, check.UnopenedUnits(nil, checked.Objects)...)
	evidence := plan.Evidence{
		Findings:  slices.Concat(forecast.joinedWith(found.Findings), m.Warnings(), notRun),
		Overrides: request.Overrides,
		Notes:     slices.Concat(checkNotes(checked, helm.Chart != nil, m.Rules != nil), forecast.notes, request.Notes),
	}
	summary := source.Release{Version: checked.Version, Hooks: checked.Hooks, Ignored: checked.Ignored}
	finished := plan.NewDraft(plan.Input{Operation: plan.Check, Release: summary}).Finish(evidence)
	finished.HideSecrets(secrets)
	finished.From, finished.Server = running.Version, u.Cluster.Server
	return finished, nil
}

func checkNotes(checked source.Release, isChart, migrated bool) []string {
	var notes []string
	if !isChart && !slices.ContainsFunc(checked.Objects, kube.IsCRD) {
		notes = append(notes, "The release has no CRD. "+
			"`helm template` leaves out those in crds/ unless it is given --include-crds.")
	}
	switch shipped, _ := preview.ShippedRules(checked.Objects); { // Rules that do not parse are treated as absent.
	case migrated:
		notes = append(notes, "Instances are checked as they are after the migration, "+
			"which must be run before the new CRDs are applied.")
	case shipped != nil:
		notes = append(notes, "The release ships migration rules. `opgrade apply` runs them and other tools do not, "+
			"so instances are checked as they are now.")
	}
	return notes
}

// unsigned renders a source for checking only. A bundle gets no certificates, so no Secret is read, and the result
// must not be applied.
func (r Request) unsigned(ctx context.Context, from source.Source) (source.Rendered, error) {
	return from.Render(ctx, source.Environment{
		Namespace: r.statelessNamespace(), WatchNamespaces: r.WatchNamespaces, Mirrors: r.Mirrors,
	})
}

// checkWatchNamespaces returns an error if --watch-namespace is given and none of the sources is a bundle.
func (r Request) checkWatchNamespaces(sources ...source.Rendered) error {
	isBundle := func(r source.Rendered) bool { return r.Package != nil }
	if len(r.WatchNamespaces) > 0 && !slices.ContainsFunc(sources, isBundle) {
		return errNoBundle
	}
	return nil
}

// placed returns a release as it would be sent, with its objects in their namespace and its images on their mirrors.
func (r Request) placed(shipped source.Release, apis kube.APIs) (source.Release, error) {
	placed, err := shipped.InNamespace(r.statelessNamespace(), apis.Scope)
	placed.Objects = kube.Mirrors{}.With(r.Mirrors).Rewrite(placed.Objects)
	return placed, err
}

// statelessNamespace returns the namespace for a command that reads no revision.
func (r Request) statelessNamespace() string {
	return cmp.Or(r.Namespace, r.DefaultNamespace, metav1.NamespaceDefault)
}
