package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/helm/predict"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
)

// PlainHelm tells Check that Helm may be the tool that performs the upgrade. The zero value says that it is not.
type PlainHelm struct {
	predict.Flags
	Driver helm.Driver
	// Chart, if set, is rendered as Helm would render it, and takes the place of the request's release.
	Chart *chart.Request
	// Templated is the request's release as `helm template` printed it. The live objects say which release it is for.
	Templated chart.Parts
}

// helmForecast is what Check knows about an upgrade by Helm. It is zero if another tool performs the upgrade.
type helmForecast struct {
	predict.Prediction
	// release is the Helm release. Its name is empty if none is known.
	release owner.Owner
	// recorded is true if Deleted is complete, because it comes from Helm's record.
	recorded bool
	// output is the rendered chart, or nil if the release was piped in.
	output *chart.Output
	// unapplied holds the CRDs in crds/, which the checks examine although Helm will not apply them.
	unapplied []*kube.Object
	hooks     []kube.ID
	notes     []string
}

// forecastChart renders a chart as `helm upgrade` would, and predicts the upgrade.
func (u *Upgrader) forecastChart(ctx context.Context, r Request, h PlainHelm, apis kube.APIs) (helmForecast, error) {
	release := owner.Owner{Tool: owner.Helm, Name: h.Chart.Name, Namespace: r.statelessNamespace()}
	store := helm.Store{Cluster: u.Cluster, Namespace: release.Namespace, Driver: h.Driver}
	past, err := predict.ReadPast(ctx, store, release.Name, apis.Scope)
	if err != nil {
		return helmForecast{}, err
	} else if past.New && !h.Install {
		return helmForecast{}, fmt.Errorf("there is no Helm release %s in namespace %s; "+
			"name its namespace with -n, or pass --install", release.Name, release.Namespace)
	}
	render := *h.Chart
	render.Namespace, render.Revision, render.IsUpgrade = release.Namespace, past.Last.Revision+1, !past.New
	render.Cluster = chart.Cluster{APIs: apis, Reader: u.Cluster}
	if past.Current != nil {
		render.Previous = past.Current.Previous()
	}
	output, err := render.Run(ctx)
	if err != nil {
		return helmForecast{}, err
	}
	if h.SkipCRDs {
		output.CRDs = nil
	}
	parts, err := output.Parts()
	if err := cmp.Or(err, helm.NewRecord(output).CheckSize()); err != nil {
		return helmForecast{}, err
	}
	f, err := u.forecast(ctx, r, predict.Upgrade{Flags: h.Flags, Parts: parts, Release: release, Past: past, APIs: apis})
	if err != nil {
		return helmForecast{}, err
	}
	f.output, f.notes = output, append(f.notes, output.PlanNotes()...)
	f.Findings = slices.Concat(f.Findings, predict.DroppedValues(output.ValueChanges()),
		check.UnreadValues(output.UnreadValues(ctx)))
	if !past.New {
		f.unapplied = output.CRDs
	}
	return f, nil
}

// forecastTemplated predicts the upgrade of the release to which most of the templates' live objects belong.
func (u *Upgrader) forecastTemplated(ctx context.Context, r Request, h PlainHelm, apis kube.APIs) (helmForecast, error) {
	placed, err := r.placed(source.Release{Objects: h.Templated.Templates}, apis)
	if err != nil {
		return helmForecast{}, err
	}
	var release owner.Owner
	var members []*kube.Object
	byRelease, reader := map[string][]*kube.Object{}, live.NewReader(u.Cluster, apis, nil)
	for _, o := range placed.Objects {
		found, _ := reader.Get(ctx, kube.IDOf(o)) // The prediction reports what it cannot read.
		if found == nil {
			continue
		}
		// Flux and OLM v1 leave Helm's marks too, but write in their own ways.
		if tool, _ := owner.Of(found, nil, nil); tool.Tool == owner.Flux || tool.Tool == owner.OLMv1 {
			return helmForecast{}, nil
		}
		if of, marked := owner.HelmReleaseOf(found); marked {
			key := owner.HelmRelease(found)
			if byRelease[key] = append(byRelease[key], found); len(byRelease[key]) > len(members) {
				release, members = of, byRelease[key]
			}
		}
	}
	if release.Name == "" {
		return helmForecast{}, nil
	}
	store := helm.Store{Cluster: u.Cluster, Namespace: release.Namespace, Driver: h.Driver}
	past, err := predict.ReadPast(ctx, store, release.Name, apis.Scope)
	if past.New {
		past, err = predict.InferPast(ctx, u.Cluster, apis, release, members, errors.New("none was found"))
	} else if apierrors.IsForbidden(err) {
		past, err = predict.InferPast(ctx, u.Cluster, apis, release, members, errors.New("you may not read it"))
	}
	if err != nil {
		return helmForecast{}, err
	}
	f, err := u.forecast(ctx, r,
		predict.Upgrade{Flags: h.Flags, Parts: h.Templated, Release: release, Past: past, APIs: apis})
	f.notes = append(f.notes, "Values, and hooks that were not rendered, went unchecked. `opgrade helm check` sees them.")
	return f, err
}

// forecast puts an upgrade's objects in their namespaces, and predicts it.
func (u *Upgrader) forecast(ctx context.Context, r Request, upgrade predict.Upgrade) (helmForecast, error) {
	r.Namespace = upgrade.Release.Namespace
	if upgrade.NoHooks {
		upgrade.Hooks = nil
	}
	f := helmForecast{release: upgrade.Release, recorded: upgrade.Past.Unreadable == nil}
	apis := upgrade.APIs.After(slices.Concat(upgrade.CRDs, upgrade.Templates))
	templates, err := r.placed(source.Release{Objects: upgrade.Templates}, apis)
	if err != nil {
		return f, err
	}
	upgrade.Templates, upgrade.Hooks = templates.Objects, slices.Clone(upgrade.Hooks)
	for i, hook := range upgrade.Hooks {
		placed, _ := r.placed(source.Release{Objects: []*kube.Object{hook}}, apis) // One object has no duplicate.
		upgrade.Hooks[i], f.hooks = placed.Objects[0], append(f.hooks, kube.IDOf(placed.Objects[0]))
	}
	method := "client-side"
	if upgrade.AppliesServerSide() {
		method = "server-side. Helm 3 never does, so pass --server-side=false if you use it"
	}
	f.notes = []string{fmt.Sprintf("Helm is taken to apply the release %s %s.", upgrade.Release.Name, method)}
	f.Prediction, err = upgrade.Predict(ctx, u.Cluster)
	return f, kube.SecretValuesOf(upgrade.Templates).HideIn(err)
}

// addTo returns the checks' input with what Helm deletes and keeps.
func (f helmForecast) addTo(in check.Input) check.Input {
	in.Pruned, in.Retained, in.PrunedIsComplete = f.Deleted, f.Kept, f.recorded
	in.Provided = slices.Concat(in.Provided, f.hooks)
	// A CRD that has moved to crds/ is still in the release, although Helm deletes it.
	in.After = slices.DeleteFunc(slices.Clone(in.After), func(o *kube.Object) bool {
		return slices.Contains(f.Deleted, kube.IDOf(o))
	})
	return in
}

// joinedWith returns the findings of the prediction and those of the checks.
func (f helmForecast) joinedWith(findings []check.Finding) []check.Finding {
	return slices.Concat(f.Findings, check.OnceApplied(findings, f.unapplied))
}

// notRun returns a finding for each denied check that Check could not run.
func (f helmForecast) notRun(o check.Overrides) []check.Finding {
	values := []check.Name{check.DroppedValue, check.UnreadValue}
	switch {
	case f.release.Name == "":
		return slices.Concat(
			o.Lacking(check.NeedsDraft|check.NeedsBase|check.NeedsRevisions|check.NeedsDryRun,
				"`opgrade check` makes no dry run and reads no revision"),
			o.NotRun("no Helm release was found", append(values, check.StaleCRD)...))
	case f.output == nil:
		return slices.Concat(o.NotRun("Helm performs the upgrade", check.WrongSource),
			o.NotRun("the output of `helm template` has no values", values...))
	}
	return o.NotRun("Helm performs the upgrade", check.WrongSource)
}
