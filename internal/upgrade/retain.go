package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// keepNewerCRDs redrafts a rollback with the CRDs that the cluster has, where going back would harm an instance,
// and reports whether there are any. The revision records those too, so that the next upgrade has the true base.
func (p *planning) keepNewerCRDs(findings []check.Finding) bool {
	if p.request.Operation != plan.Rollback {
		return false
	}
	findings = p.request.Overrides.Apply(findings)
	kept, reasons := map[kube.ID]*kube.Object{}, map[kube.ID]string{}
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
	for _, id := range slices.SortedFunc(maps.Keys(kept), kube.ID.Compare) {
		p.draft.Retain(id, reasons[id])
	}
	return true
}

// canKeep is false if the older operator, or the instances that are restored for it, need the older CRD. The block then stands.
func (p *planning) canKeep(id kube.ID) bool {
	older := kube.Index(p.draft.After)[id]
	if older == nil || p.input.Live[id] == nil {
		return false
	}
	live, liveErr := crd.Parse(p.input.Live[id])
	wanted, wantedErr := crd.Parse(older)
	if liveErr != nil || wantedErr != nil || wanted.Preferred() == nil || !live.Serves(wanted.Preferred().Name) {
		return false
	}
	service := kube.CalledService(kube.Map(kube.ConversionWebhook(live.Object), "clientConfig"))
	if p.input.Live[service] != nil && (!wanted.Webhook || kube.Index(p.draft.After)[service] == nil) {
		return false // Nothing would convert the instances any more, so nobody could read them.
	}
	f := p.forecasts[live.Kind]
	return f == nil || !f.Unfit
}

func (p *planning) keptNote(id kube.ID, harm check.Finding) string {
	note := fmt.Sprintf("The older operator may still erase the fields of %s that it does not know.", id.Name)
	if !harm.Final {
		note += fmt.Sprintf(" To take the CRD back too, pass --accept %s.", harm.Check)
	}
	if kube.ConversionWebhook(p.input.Live[id]) != nil {
		note += " The CRD keeps its conversion webhook, which the older operator must be able to serve."
	}
	return note
}

// shippedForm returns the live CRD as it was shipped, or as it is if no revision has it.
func (p *planning) shippedForm(id kube.ID) *kube.Object {
	live := p.input.Live[id]
	for _, form := range slices.Backward(p.pastObjects(id)) {
		if merge.SameSchemas(form, live) {
			return form
		}
	}
	form := &kube.Object{Object: map[string]any{"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "spec": live.DeepCopy().Object["spec"]}}
	form.SetName(id.Name)
	return form
}

func replaced(objects []*kube.Object, with map[kube.ID]*kube.Object) []*kube.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if other := with[kube.IDOf(o)]; other != nil {
			objects[i] = other
		}
	}
	return objects
}
