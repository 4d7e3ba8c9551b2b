package upgrade

import (
	"context"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
)

// DiffCharts is Diff for a Helm release that was installed from one chart and is upgraded to another. The two charts
// take the place of the request's Base and Release. The plan also reports the data that plain Helm would delete.
func DiffCharts(ctx context.Context, request Request, old, next chart.Request, instances Instances) (*plan.Plan, error) {
	old.Namespace, next.Namespace = request.statelessNamespace(), request.statelessNamespace()
	old.SkipSchemaValidation = true // The values may already include some that only the new chart knows.
	installed, err := old.Run(ctx)
	if err != nil {
		return nil, err
	}
	// Both charts render as an install, because on an upgrade many charts fail unless lookup finds their Secrets.
	next.Previous = &chart.Previous{Chart: installed.Chart, Values: installed.Values}
	next.Mode = chart.Reset
	upgraded, err := next.Run(ctx)
	if err != nil {
		return nil, err
	}
	request.Base, request.Release = installed.Repeatable(ctx), upgraded.Repeatable(ctx)
	added := plan.Evidence{Notes: upgraded.PlanNotes(), Findings: check.UnreadValues(upgraded.UnreadValues(ctx))}
	if upgraded.Random {
		added.Notes = append(added.Notes, "Values that the chart generates anew each time, such as passwords, "+
			"certificates and dates, were not compared.")
	}
	if len(upgraded.Hooks) > 0 {
		added.Notes = append(added.Notes, "The chart's hooks were not compared.")
	}
	deleted, err := dataLeavingTemplates(installed.Objects, upgraded.Objects, request.statelessNamespace())
	if err != nil {
		return nil, err
	}
	return diff(ctx, request, instances, deleted, added)
}

// dataLeavingTemplates lists the CRDs, Namespaces and volumes that leave a chart's templates and are not marked to
// keep. Helm deletes such an object even if it has only moved to crds/.
func dataLeavingTemplates(old, next []*kube.Object, namespace string) ([]kube.ID, error) {
	scope := kube.Assume(slices.Concat(old, next)).Scope
	before, err := source.Release{Objects: old}.InNamespace(namespace, scope)
	if err != nil {
		return nil, err
	}
	after, err := source.Release{Objects: next}.InNamespace(namespace, scope)
	if err != nil {
		return nil, err
	}
	var ids []kube.ID
	kept := kube.Index(after.Objects)
	for _, o := range before.Objects {
		id := kube.IDOf(o)
		if kept[id] != nil || !id.Type().HoldsData() || o.GetAnnotations()["helm.sh/resource-policy"] == "keep" {
			continue
		}
		ids = append(ids, id)
	}
	return ids, nil
}
