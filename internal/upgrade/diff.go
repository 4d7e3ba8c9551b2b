package upgrade

import (
	"context"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/dryrun"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// Instances are the custom resources that a user gave in files.
type Instances struct {
	Objects   []*kube.Object
	Locations kube.Locations
}

// Diff plans the upgrade from the request's Base to its Release without a cluster. It assumes a cluster that runs the
// base exactly as it was shipped, and that holds the given instances.
func Diff(ctx context.Context, request Request, instances Instances) (*plan.Plan, error) {
	return diff(ctx, request, instances, nil, plan.Evidence{})
}

// diff is Diff, with the findings and notes of added in the plan, and with a finding for each object that holds data
// and that plain Helm would delete.
func diff(
	ctx context.Context, request Request, instances Instances, helmDeletes []kube.ID, added plan.Evidence,
) (*plan.Plan, error) {
	old, err := request.unsigned(ctx, request.Base)
	if err != nil {
		return nil, err
	}
	next, err := request.unsigned(ctx, request.Release)
	if err != nil {
		return nil, err
	}
	if err := request.checkWatchNamespaces(old, next); err != nil {
		return nil, err
	}
	apis := kube.Assume(slices.Concat(old.Release.Objects, next.Release.Objects)).After(old.Release.Objects)
	apis.Kubernetes = request.Kubernetes
	base, err := request.placed(old.Release, apis)
	if err != nil {
		return nil, err
	}
	release, err := request.placed(next.Release, apis)
	if err != nil {
		return nil, err
	}
	draft := assumedDraft(request.Installation, base, release, apis)
	evidence, err := evaluateOffline(ctx, request, draft, next, instances, helmDeletes)
	if err != nil {
		return nil, err
	}
	evidence.Findings = slices.Concat(evidence.Findings, added.Findings, check.UnopenedUnits(base.Objects, release.Objects))
	evidence.Notes = append(evidence.Notes, added.Notes...)
	finished := draft.Finish(evidence)
	finished.Steps = []plan.Step{} // They depend on a cluster, and nobody carries them out.
	return finished, nil
}

// assumedDraft drafts the upgrade to release on a cluster that runs the base exactly as it was shipped.
func assumedDraft(installation string, base, release source.Release, apis kube.APIs) *plan.Draft {
	in := plan.Input{
		Installation: installation, Operation: plan.Upgrade, APIs: apis, Release: release,
		Past: plan.Past{Base: &base, Recorded: true, Applied: true}, Live: map[kube.ID]*kube.Object{},
	}
	for _, o := range base.Objects {
		in.Live[kube.IDOf(o)] = merge.Labelled(o, installation)
	}
	return plan.NewDraft(in)
}

// evaluateOffline is the Evaluate stage for Diff. The checks read files, and the only dry runs are those that
// validate shipped instances against the release's CRDs.
func evaluateOffline(
	ctx context.Context, request Request, draft *plan.Draft, next source.Rendered, instances Instances,
	helmDeletes []kube.ID,
) (plan.Evidence, error) {
	base := *draft.Input().Past.Base
	m, err := preview.NewMigration(request.Rules, request.To, base, draft.Input().Release)
	if err != nil {
		return plan.Evidence{}, err
	}
	m.Origin = request.RulesOrigin
	files, notes := assumedObjects(request, draft, instances)
	in := checkInput(draft)
	in.Edges, in.Required = next.Edges, check.RequiredBy(next.Requirements)
	in.Offline, in.Before, in.Migrators = true, base.Objects, m.Migrators()
	in.Locations = files.Locations
	reader := check.NewFiles(files.Objects)
	found, err := check.Run(ctx, in, reader)
	for _, id := range helmDeletes {
		found.Findings = append(found.Findings, check.DeletedWithData(ctx, in, reader, id))
	}
	addConvertCommands(found.Findings, m, in)
	e := plan.Evidence{
		Overrides: request.Overrides, Notes: notes, DryRuns: map[kube.ID]plan.DryRun{},
		Findings: slices.Concat(found.Findings, m.Warnings()),
	}
	e.Findings = append(e.Findings, notRunOffline(request.Overrides, draft, len(instances.Objects) > 0)...)
	dryRunner := dryrun.New(nil, draft, false)
	for _, c := range draft.Changes {
		if c.NewSchema && c.Body() != nil {
			e.DryRuns[c.Object] = dryRunner.Offline(ctx, c)
		}
	}
	return e, err
}

// notRunOffline reports the denied checks that need a cluster, or instances that were not given.
func notRunOffline(overrides check.Overrides, draft *plan.Draft, hasInstances bool) []check.Finding {
	findings := overrides.Lacking(check.NeedsCluster|check.NeedsRevisions|check.NeedsDryRun, "`opgrade diff` has no cluster")
	if i := slices.IndexFunc(draft.Changes, (*plan.Change).MayRecreate); i >= 0 {
		why := "only a cluster can tell whether " + draft.Changes[i].Object.String() + " may be changed in place"
		findings = append(findings, overrides.NotRun(why, check.Recreate)...)
	}
	updatesCRD := func(c *plan.Change) bool {
		return c.Object.Type() == kube.CRD && c.Action == plan.Update && len(c.Result.Diffs) > 0
	}
	if hasInstances || !slices.ContainsFunc(draft.Changes, updatesCRD) {
		return findings
	}
	return append(findings, overrides.Lacking(check.NeedsInstances, "a CRD changes, and no --instances were given")...)
}

// assumedObjects returns what the assumed cluster holds: the given instances in their namespaces, and the base.
func assumedObjects(request Request, draft *plan.Draft, given Instances) (held Instances, notes []string) {
	base := draft.Input().Past.Base.Objects
	defined := kube.Definitions(base)
	held.Locations = kube.Locations{}
	for _, o := range given.Objects {
		if defined[kube.IDOf(o).GroupKind()] == nil {
			continue
		}
		// InNamespace fails only if two objects get the same ID, which one object alone cannot.
		alone := source.Release{Objects: []*kube.Object{o}}
		placed, _ := alone.InNamespace(request.statelessNamespace(), draft.Input().APIs.Scope)
		for _, instance := range placed.Objects {
			held.Objects, held.Locations[instance] = append(held.Objects, instance), given.Locations[o]
		}
	}
	if len(given.Objects) > 0 && len(held.Objects) == 0 {
		notes = []string{"Nothing in --instances is of a kind that the old release defines, so none of it was checked."}
	}
	known := kube.Index(held.Objects)
	for _, o := range base {
		if known[kube.IDOf(o)] == nil {
			held.Objects = append(held.Objects, o)
		}
	}
	return held, notes
}
