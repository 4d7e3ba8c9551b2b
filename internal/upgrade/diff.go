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

// Diff plans the upgrade from the request's Base to its Release with no cluster. It imagines one that runs
// the base exactly as it was shipped, and holds the given instances.
func Diff(ctx context.Context, request Request, instances []*kube.Object) (*plan.Plan, error) {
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
	base, err := request.placed(old.Release, apis)
	if err != nil {
		return nil, err
	}
	p := &planning{request: request, apis: apis}
	p.input = plan.Input{
		Installation: request.Installation, Operation: plan.Upgrade, APIs: apis,
		Past: plan.Past{Base: &base, Recorded: true, Applied: true}, Live: map[kube.ID]*kube.Object{},
	}
	if p.input.Release, err = request.placed(next.Release, apis); err != nil {
		return nil, err
	}
	for _, o := range base.Objects {
		p.input.Live[kube.IDOf(o)] = merge.Labelled(o, request.Installation)
	}
	p.draft = plan.NewDraft(p.input)
	evidence, err := p.imagine(ctx, instances)
	if err != nil {
		return nil, err
	}
	finished := p.draft.Finish(evidence)
	finished.Steps = []plan.Step{} // They depend on a cluster, and nobody carries them out.
	return finished, nil
}

// imagine is gather without a cluster.
func (p *planning) imagine(ctx context.Context, instances []*kube.Object) (plan.Evidence, error) {
	before, after := p.input.Past.Base.Objects, p.draft.After
	m, err := preview.NewMigration(p.request.Rules, p.request.To, *p.input.Past.Base, p.input.Release)
	if err != nil {
		return plan.Evidence{}, err
	}
	files, notes := p.imaginedObjects(instances)
	found, err := check.Run(ctx, check.Input{
		Operation: check.Upgrade, Applier: check.ByOpgrade, Offline: true,
		From: p.draft.Version(), To: p.input.Release.Version,
		Before: before, After: after, Pruned: p.pruned(), APIs: p.apis, Migrators: m.Migrators(),
	}, check.NewFiles(files))
	e := plan.Evidence{
		Overrides: p.request.Overrides, Notes: notes, DryRuns: map[kube.ID]plan.DryRun{},
		Findings: slices.Concat(found.Findings, m.Warnings()),
	}
	e.Findings = append(e.Findings, p.notRunOffline(len(instances) > 0)...)
	trials := dryrun.New(nil, p.draft, false)
	for _, c := range p.draft.Changes {
		if c.NewSchema && c.Body() != nil {
			e.DryRuns[c.Object] = trials.Offline(ctx, c)
		}
	}
	return e, err
}

// notRunOffline reports the denied checks that need a cluster, or instances that were not given.
func (p *planning) notRunOffline(hasInstances bool) []check.Finding {
	overrides := p.request.Overrides
	findings := overrides.Lacking(check.NeedsCluster|check.NeedsRevisions|check.NeedsDryRun, "`opgrade diff` has no cluster")
	if i := slices.IndexFunc(p.draft.Changes, (*plan.Change).MayRecreate); i >= 0 {
		why := "only a cluster can tell whether " + p.draft.Changes[i].Object.String() + " may be changed in place"
		findings = append(findings, overrides.NotRun(why, check.Recreate)...)
	}
	updatesCRD := func(c *plan.Change) bool {
		return c.Object.Type() == kube.CRD && c.Action == plan.Update && len(c.Result.Diffs) > 0
	}
	if hasInstances || !slices.ContainsFunc(p.draft.Changes, updatesCRD) {
		return findings
	}
	return append(findings, overrides.Lacking(check.NeedsInstances, "a CRD changes, and no --instances were given")...)
}

// imaginedObjects returns what the imagined cluster holds: the given instances in their namespaces, and the base.
func (p *planning) imaginedObjects(given []*kube.Object) (instances []*kube.Object, notes []string) {
	base := p.input.Past.Base.Objects
	defined := kube.Definitions(base)
	for _, o := range given {
		if defined[kube.IDOf(o).GroupKind()] == nil {
			continue
		}
		placed, _ := source.Release{Objects: []*kube.Object{o}}.InNamespace(p.request.statelessNamespace(), p.apis.Scope) // One object cannot clash.
		instances = append(instances, placed.Objects...)
	}
	if len(given) > 0 && len(instances) == 0 {
		notes = []string{"Nothing in --instances is of a kind that the old release defines, so none of it was checked."}
	}
	known := kube.Index(instances)
	for _, o := range base {
		if known[kube.IDOf(o)] == nil {
			instances = append(instances, o)
		}
	}
	return instances, notes
}
