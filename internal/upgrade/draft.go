package upgrade

import "opgrade.dev/opgrade/internal/release/plan"

// newDraft is the Draft stage of planning. It merges the target's release with the live objects, and so decides what
// each object becomes. It is pure.
func newDraft(t target, s snapshot) *plan.Draft {
	draft := plan.NewDraft(s.addTo(t.input()))
	for _, kept := range t.keptCRDs {
		draft.Retain(kept.id, kept.reason)
	}
	return draft
}

// input returns the part of a draft's input that does not depend on the live objects.
func (t target) input() plan.Input {
	in := plan.Input{
		Installation: t.request.Installation, Operation: t.request.Operation, Options: t.request.Options,
		Release: t.release, Past: t.state.Past(t.base, t.mirrors), APIs: t.apis, Others: t.state.OtherNames(),
	}
	in.Release.Objects = t.mirrors.Rewrite(in.Release.Objects)
	in.Past.Guessed = t.guessedBase
	if t.helm != nil { // A chart that has only CRDs is still the whole release.
		in.Helm, in.Past.Partial = new(t.helm.next.Owner()), false
	}
	if t.request.CRDsOnly {
		return in.CRDsOnly()
	}
	return in
}
