package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/merge"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// keepNewerCRDs redrafts a rollback with the CRDs that the cluster has, where going back would harm an instance,
// and reports whether there are any. The revision records those too, so that the next upgrade has the true base.
func (p *planning) keepNewerCRDs(findings []check.Finding) bool {
	if p.request.Operation != plan.Rollback {
		return false
	}
	findings = p.request.Overrides.Apply(findings)
	kept, reasons := map[release.ID]*release.Object{}, map[release.ID]string{}
	for _, impact := range p.impacts {
		harm := slices.IndexFunc(findings, func(f check.Finding) bool {
			return f.Severity == check.Block && strings.HasPrefix(f.ID+":", check.NewID(f.Check, impact.CRD.Name)+":")
		})
		if impact.Harmful && harm >= 0 && p.canKeep(impact.CRD) {
			kept[impact.CRD], reasons[impact.CRD] = p.shippedForm(impact.CRD), "the newer CRD stays, as going back would do harm: "+findings[harm].Message
			p.target.notes = append(p.target.notes, p.keptNote(impact.CRD, findings[harm]))
		}
	}
	if len(kept) == 0 {
		return false
	}
	p.target.Objects, p.input.Release.Objects = replaced(p.target.Objects, kept), replaced(p.input.Release.Objects, kept)
	p.draft = plan.NewDraft(p.input)
	for _, id := range slices.SortedFunc(maps.Keys(kept), release.ID.Compare) {
		p.draft.Retain(id, reasons[id])
	}
	return true
}

// canKeep is false if the older operator, or the instances that are restored for it, need the older CRD. The block then stands.
func (p *planning) canKeep(id release.ID) bool {
	older := release.Index(p.draft.After)[id]
	if older == nil || p.input.Live[id] == nil {
		return false
	}
	live, liveErr := crd.Parse(p.input.Live[id])
	wanted, wantedErr := crd.Parse(older)
	if liveErr != nil || wantedErr != nil || wanted.Preferred() == nil || !live.Serves(wanted.Preferred().Name) {
		return false
	}
	f := p.forecasts[live.Kind]
	return f == nil || !f.unfit
}

func (p *planning) keptNote(id release.ID, harm check.Finding) string {
	note := fmt.Sprintf("The older operator may still erase the fields of %s that it does not know. To take the CRD back too, pass --accept %s.", id.Name, harm.Check)
	if release.Map(p.input.Live[id].Object, "spec", "conversion", "webhook") != nil {
		note += " The CRD keeps its conversion webhook, which the older operator must be able to serve."
	}
	return note
}

// shippedForm returns the live CRD as it was shipped, or as it is if no revision has it.
func (p *planning) shippedForm(id release.ID) *release.Object {
	live := p.input.Live[id]
	for _, form := range slices.Backward(p.pastObjects(id)) {
		if sameVersions(form, live) {
			return form
		}
	}
	form := &release.Object{Object: map[string]any{"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "spec": live.DeepCopy().Object["spec"]}}
	form.SetName(id.Name)
	return form
}

func sameVersions(a, b *release.Object) bool {
	return merge.SameVersions(release.Map(a.Object, "spec")["versions"], release.Map(b.Object, "spec")["versions"])
}

func replaced(objects []*release.Object, with map[release.ID]*release.Object) []*release.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if other := with[release.IDOf(o)]; other != nil {
			objects[i] = other
		}
	}
	return objects
}

// transitions returns the releases with each transitional CRD that an attempt may have written. They count as
// attempts of their own, so that a CRD which a kill has left in such a form is neither stale nor edited.
func (s state) transitions() []map[release.ID]*release.Object {
	var all []map[release.ID]*release.Object
	for _, r := range s.attempts {
		for _, form := range r.content.Transitional {
			attempt := release.Index(r.content.Mirrors.Rewrite(r.content.Objects))
			attempt[release.IDOf(form)] = form
			all = append(all, attempt)
		}
	}
	return all
}

// transitional returns the forms to record: the plan's, and those of the run that it finishes.
func (p *planning) transitional(courses []plan.Course) []*release.Object {
	var forms []*release.Object
	if len(p.state.attempts) > 0 {
		forms = slices.Clone(p.state.latest().Transitional)
	}
	shipped := release.Index(p.target.Objects)
	for _, course := range courses {
		for _, form := range course.Forms() {
			known := func(o *release.Object) bool { return release.IDOf(o) == course.CRD && sameVersions(o, form) }
			if !slices.ContainsFunc(forms, known) {
				forms = append(forms, plan.WithVersions(shipped[course.CRD], form))
			}
		}
	}
	return forms
}
