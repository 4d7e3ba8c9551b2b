package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/release"
)

// Evidence is what was learnt about a draft from outside it.
type Evidence struct {
	DryRuns map[release.ID]DryRun
	// Findings are those of the checks that read the cluster.
	Findings []check.Finding
	Notes    []string
	// Await are further objects to wait for, before anything is pruned.
	Await     []Target
	Overrides check.Overrides
	// Courses say what is done to instances, and Stop are the workloads that must not run meanwhile.
	Courses []Course
	Stop    []release.ID
	// WithoutKeys, if set, strips an object of keys that are generated anew for each plan, and so are no part of its digest.
	WithoutKeys func(*release.Object) *release.Object
}

// Finish makes the plan.
func (d *Draft) Finish(e Evidence) *Plan {
	p := &Plan{
		Installation: d.in.Installation, Operation: d.Operation(), From: d.Version(), To: d.in.Release.Version,
		Changes: []*Change{}, Edits: append([]Edit{}, d.edits...), Hooks: d.in.Release.Hooks,
		Steps: append([]Step{}, d.steps(e)...),
	}
	p.Findings = append([]check.Finding{}, e.Overrides.Apply(slices.Concat(d.findings(), d.dryRunFindings(e.DryRuns), e.Findings))...)
	for i, f := range p.Findings {
		p.Findings[i].Objects = append([]release.ID{}, f.Objects...) // Scripts iterate over it, so it is never null.
	}
	p.Blocked = check.Blocked(p.Findings)
	p.Notes = slices.Concat(d.baseNote(), d.stoppedNote(), d.notes, d.unusedDecisions(), e.Notes)
	for _, c := range d.Changes {
		if c.Result.Adopting {
			p.Adopted = append(p.Adopted, c.Object)
		}
		if c.Action != Update || len(c.Result.Diffs) > 0 {
			c.describe()
			p.Changes = append(p.Changes, c)
		}
		for _, warning := range e.DryRuns[c.Object].Warnings {
			// The server went by the namespace's present level. The plan has checked the one that it will have.
			if !strings.HasPrefix(warning, "would violate PodSecurity") || !d.relabels(c.Object.Namespace) {
				p.Notes = append(p.Notes, fmt.Sprintf("The server warns about %s: %s", c.Object, warning))
			}
		}
	}
	p.Digest = p.digest(e.WithoutKeys)
	return p
}

func (d *Draft) relabels(namespace string) bool {
	return slices.ContainsFunc(d.Changes, func(c *Change) bool {
		return c.Object == release.ID{Kind: "Namespace", Name: namespace} && c.Result.Changes("metadata.labels")
	})
}

// Operation tells an install from an upgrade.
func (d *Draft) Operation() Operation {
	if d.in.Operation == Upgrade && d.in.Past.Base == nil && (d.fresh || len(d.in.Past.Attempts) > 0) {
		return Install
	}
	return d.in.Operation
}

// schemaLines is how many of a CRD's schema changes a plan lists.
const schemaLines = 5

func (c *Change) describe() {
	c.Fields = nil
	for _, diff := range c.Result.Diffs {
		if c.Object.Type() == release.CRD && diff.Path == "spec.versions" {
			c.Schema, _ = crd.Summary(c.Result.Current, c.Result.Merged, schemaLines) // The checks report a CRD that does not parse.
			if len(c.Schema) == 0 {
				c.Schema = []string{"the schema changes in descriptions or looser limits only"}
			}
			continue
		}
		c.Fields = append(c.Fields, Field{diff.Path, shown(c.Object, diff.Path, diff.From), shown(c.Object, diff.Path, diff.To)})
	}
}

func (d *Draft) baseNote() []string {
	switch {
	case d.in.Past.Base != nil && !d.in.Past.Partial || d.Operation() == Install || len(d.Found) == 0:
		return nil
	case len(d.guessed) == 0:
		return []string{"The base is each object's last-applied annotation. That does not say what else was installed, " +
			"so nothing is pruned: pass the installed release as --base for that."}
	}
	return []string{"There is no base, so field managers tell edits from the installer's values. Fields that someone removed " +
		"cannot be seen, and nothing is pruned: pass the installed release as --base for both."}
}

func (d *Draft) stoppedNote() []string {
	var notes []string
	for _, id := range d.toStart(nil) {
		notes = append(notes, fmt.Sprintf("An earlier run has left %s stopped. This one starts it again.", id))
	}
	return notes
}

// unusedDecisions is no error, because the command that was cut off must work again once its conflict is settled.
func (d *Draft) unusedDecisions() []string {
	var notes []string
	for _, id := range slices.Concat(d.in.Keep, d.in.Take) {
		if !slices.ContainsFunc(d.edits, func(e Edit) bool { return e.ID == id }) {
			notes = append(notes, fmt.Sprintf("No edit has the ID %s, so that decision has no effect.", id))
		}
	}
	return notes
}

// digest leaves out what depends on the user's rights, so that a plan reviewed with read-only ones can be expected.
func (p *Plan) digest(withoutKeys func(*release.Object) *release.Object) string {
	hash := sha256.New()
	add := func(values ...any) { _ = json.NewEncoder(hash).Encode(values) } // They all came from JSON.
	add(p.Installation, p.Operation, p.From, p.To, p.Adopted)
	for _, c := range p.Changes {
		add(c.Object, c.Action == Delete)
		sent := c.Result.Desired
		if sent != nil && withoutKeys != nil {
			sent = withoutKeys(sent)
		}
		if c.Action == Create || sent != nil && !reflect.DeepEqual(sent.Object, c.Result.Desired.Object) {
			add(sent.Object)
		} else {
			add(c.Result.Diffs)
		}
	}
	for _, e := range p.Edits {
		add(e.ID, e.Outcome, e.Live)
	}
	for _, s := range p.Steps {
		if s.Kind != StepWrite && s.Kind != StepWait {
			add(s.Kind, s.Title, s.Objects)
		}
		if s.Rewrite != nil {
			add(s.Rewrite.Digest)
		}
	}
	var findings []string
	for _, f := range p.Findings {
		if slices.Contains([]check.Name{check.DataLoss, check.InvalidInstance, check.StaleManifest}, f.Check) {
			findings = append(findings, fmt.Sprint(f.ID, " ", f.Count))
		}
	}
	add(slices.Sorted(slices.Values(findings)))
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Expect blocks the plan unless it has the digest that was reviewed.
func (p *Plan) Expect(digest string) {
	if digest == "" || digest == p.Digest {
		return
	}
	p.Blocked = true
	p.Findings = slices.Insert(p.Findings, 0, check.Finding{
		ID: check.NewID(check.Rejected, "digest"), Check: check.Rejected, Severity: check.Block, Final: true, Objects: []release.ID{},
		Message: fmt.Sprintf("the plan has changed since it was reviewed: its digest is %s, not %s", p.Digest, digest),
		Fix:     "review this plan, and pass its digest to --expect",
	})
}
