package plan

import (
	"cmp"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// Evidence is what the caller has found out about a draft, from dry runs and checks, and passes to Finish.
type Evidence struct {
	DryRuns map[kube.ID]DryRun
	// Findings are the findings of the checks that read the cluster.
	Findings []check.Finding
	Notes    []string
	// Await are further objects to wait for, before anything is pruned.
	Await     []Target
	Overrides check.Overrides
	// Reviewed reports that the plan must have the same digest as a plan that someone has reviewed.
	Reviewed bool
	// Schedule has the steps that are added to those that write the release.
	Schedule Schedule
	// PreHooks and PostHooks are the steps that run a chart's hooks before and after the release is written.
	PreHooks, PostHooks []Step
	// WithoutKeys, if set, returns an object without the private keys and certificates that are generated anew for
	// each plan. Those must not affect the plan's digest.
	WithoutKeys func(*kube.Object) *kube.Object
	// Parsed, if set, has the CRDs that the checks have parsed.
	Parsed *crd.Cache
}

// Finish makes the plan, and leaves the draft unchanged.
func (d *Draft) Finish(e Evidence) *Plan {
	d = d.withRecreates(e.DryRuns)
	p := &Plan{
		Installation: d.in.Installation, Operation: d.Operation(), From: d.Version(), To: d.in.Release.Version,
		Changes: []*Change{}, Edits: append([]Edit{}, d.edits...), Hooks: d.in.Release.Hooks,
		Steps: append([]Step{}, d.steps(e)...),
	}
	findings := slices.Concat(
		d.findings(), d.helmFindings(), d.recreateFindings(e.Reviewed), d.dryRunFindings(e.DryRuns), d.notRun(e), e.Findings,
	)
	p.Findings = append([]check.Finding{}, e.Overrides.Apply(check.WithoutRepeats(findings))...)
	for i, f := range p.Findings {
		p.Findings[i].Objects = append([]kube.ID{}, f.Objects...) // Scripts iterate over the list, so it is never null.
	}
	for i, edit := range p.Edits {
		p.Edits[i].Refused = slices.Contains(e.DryRuns[edit.Object].RejectedEdits, edit.Path)
	}
	p.Blocked = check.Blocked(p.Findings)
	p.Notes = d.allNotes(e, p.Findings)
	for _, c := range d.Changes {
		if c.Result.Adopting {
			p.Adopted = append(p.Adopted, c.Object)
		}
		if c.Action != Update || len(c.Result.Diffs) > 0 {
			c.describe(e.Parsed)
			c.Permissions = c.permissions(p.Operation)
			p.Changes = append(p.Changes, c)
		}
	}
	p.Digest = p.digest(e.WithoutKeys)
	return p
}

// Operation returns the plan's operation. A requested upgrade is an install if nothing is installed yet.
func (d *Draft) Operation() Operation {
	if d.in.Operation == Upgrade && d.in.Past.Base == nil && (d.fresh || len(d.in.Past.Attempts) > 0) {
		return Install
	}
	return d.in.Operation
}

func (c *Change) describe(parsed *crd.Cache) {
	c.Fields = nil
	for _, diff := range slices.Concat(c.Result.Diffs, c.renameDiffs) {
		if c.Object.Type() == kube.CRD && diff.Path == "spec.versions" {
			// The error can be ignored, because the checks report a CRD that does not parse.
			c.Schema, _ = parsed.Summary(c.Result.Current, c.Result.Merged)
			if !maps.Equal(printerColumns(c.Result.Current), printerColumns(c.Result.Merged)) {
				c.Schema = append(c.Schema, "the printer columns become the release's")
			}
			if len(c.Schema) == 0 {
				c.Schema = []string{"the schema changes in descriptions or looser limits only"}
			}
			continue
		}
		from, to := shown(c.Object, diff.Path, diff.From), shown(c.Object, diff.Path, diff.To)
		c.Fields = append(c.Fields, Field{Path: diff.Path, From: from, To: to})
	}
}

// Version returns the version that the cluster runs, or "".
func (d *Draft) Version() string {
	if d.Mismatched() && d.Running() != "" {
		return d.Running()
	}
	if base := d.in.Past.Base; base != nil && !d.in.Past.Partial {
		return base.Version
	}
	if len(d.Found) == 0 || d.fresh {
		return ""
	}
	var live []*kube.Object
	for _, o := range d.Found {
		live = append(live, cmp.Or(d.in.Live[kube.IDOf(o)], o))
	}
	return kube.VersionOf(live)
}

// printerColumns returns the names of the printer columns of all versions of a CRD.
func printerColumns(definition *kube.Object) map[string]bool {
	names := map[string]bool{}
	for _, version := range kube.Versions(definition) {
		for _, column := range kube.Maps(version, "additionalPrinterColumns") {
			names[kube.Field[string](column, "name")] = true
		}
	}
	return names
}
