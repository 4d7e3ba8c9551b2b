package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

// keptCRD is a live CRD that a rollback leaves as it is.
type keptCRD struct {
	id     kube.ID
	reason string
}

// keepNewerCRDs returns the target of a rollback with the live CRD in place of each older one under which instances
// would lose data or become invalid. The revision records the kept CRDs, so that the next upgrade has the true base.
// Any other target is returned as it is.
func keepNewerCRDs(t target, draft *plan.Draft, e evaluation) target {
	if t.request.Operation != plan.Rollback {
		return t
	}
	findings := t.request.Overrides.Apply(e.findings)
	var kept []keptCRD
	objects := slices.Clone(t.release.Objects)
	for _, impact := range e.impacts {
		id := impact.CRD
		block := slices.IndexFunc(findings, func(f check.Finding) bool {
			return f.Severity == check.Block && strings.HasPrefix(f.ID+":", check.NewID(f.Check, id.Name)+":")
		})
		if !impact.Blocking || block < 0 || !canKeep(id, draft, e.previews) {
			continue
		}
		reason := "the newer CRD stays, because the older one is not safe for the instances: " + findings[block].Message
		kept = append(kept, keptCRD{id, reason})
		t = t.withNotes(keptNote(draft.Input().Live[id], findings[block]))
		i := slices.IndexFunc(objects, func(o *kube.Object) bool { return kube.IDOf(o) == id })
		objects[i] = asShipped(id, draft.Input())
	}
	slices.SortFunc(kept, func(a, b keptCRD) int { return a.id.Compare(b.id) })
	t.release.Objects, t.keptCRDs = objects, kept
	return t
}

// canKeep reports whether the older operator, and the instances that are restored for it, can work with the live CRD.
// If they cannot, the rollback stays blocked.
func canKeep(id kube.ID, draft *plan.Draft, previews previews) bool {
	before, after := draft.Input().Live, kube.Index(draft.After)
	if after[id] == nil || before[id] == nil {
		return false
	}
	live, liveErr := crd.Parse(before[id])
	older, olderErr := crd.Parse(after[id])
	if liveErr != nil || olderErr != nil || older.Preferred() == nil || !live.Serves(older.Preferred().Name) {
		return false
	}
	service := kube.CalledService(kube.Map(kube.ConversionWebhook(live.Object), "clientConfig"))
	if before[service] != nil && (!older.Webhook || after[service] == nil) {
		return false // The rollback removes the conversion webhook's server, so nobody could read the instances.
	}
	return !slices.ContainsFunc(previews, func(p *preview.Preview) bool { return p.Live.Kind == live.Kind && p.NeedsOlderCRD })
}

// keptNote returns the plan's note about a live CRD that is kept because of a block.
func keptNote(live *kube.Object, block check.Finding) string {
	note := fmt.Sprintf("The older operator may still erase the fields of %s that it does not know.", live.GetName())
	if !block.Final {
		note += fmt.Sprintf(" To take the CRD back too, pass --accept %s.", block.Check)
	}
	if kube.ConversionWebhook(live) != nil {
		note += " The CRD keeps its conversion webhook, which the older operator must be able to serve."
	}
	return note
}

// asShipped returns a live CRD as a revision recorded it. If no revision has its schemas, it returns the live spec.
func asShipped(id kube.ID, in plan.Input) *kube.Object {
	live := in.Live[id]
	for _, shipped := range slices.Backward(pastObjects(in.Past, id)) {
		if merge.SameSchemas(shipped, live) {
			return shipped
		}
	}
	bare := &kube.Object{Object: map[string]any{
		"apiVersion": live.GetAPIVersion(), "kind": live.GetKind(), "spec": live.DeepCopy().Object["spec"],
	}}
	bare.SetName(id.Name)
	return bare
}
