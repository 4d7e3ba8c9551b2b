package upgrade

import (
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// records returns the revisions that state the plan's intent, or none if it has none.
func (p *planning) records(finished *plan.Plan, courses []plan.Course) []record {
	shipped, last := p.shipped(), p.state.log.Last()
	next := record{
		Revision: history.Revision{
			Installation: p.request.Installation, Number: last.Number + 1, Status: history.Pending, Operation: finished.Operation,
			Version: shipped.Version, Source: shipped.Source, Digest: shipped.Digest(), Restores: p.target.restores,
			Package: p.target.pkg,
		},
		content: p.content(shipped, finished),
	}
	next.content.Transitional = p.transitional(courses)
	next.Rewrites = slices.ContainsFunc(courses, func(c plan.Course) bool { return c.Rewrite != nil })
	repeats := last.Digest == next.Digest && maps.Equal(p.target.mirrors, p.state.latest().Mirrors)
	switch {
	case repeats && last.Status == history.Succeeded && !finished.Writes():
		return nil
	case repeats && last.Status == history.Pending && last.Restores == next.Restores:
		next.Number, next.Rewrites = last.Number, next.Rewrites || last.Rewrites // This run finishes the one that was cut off.
	case finished.Operation == plan.Upgrade && (len(p.state.log) == 0 || p.state.onlyCRDs() && p.adoptsTheRest()):
		next.Number++
		next.content.Preexisting = nil // The adoption's revision has them.
		return []record{p.adoption(finished), next}
	}
	return []record{next}
}

func (p *planning) adoptsTheRest() bool {
	return p.target.base != nil || slices.ContainsFunc(p.draft.Found, isNoCRD)
}

func (p *planning) content(shipped release.Release, finished *plan.Plan) history.Content {
	content := history.Content{
		Objects: shipped.Objects, Namespace: p.target.namespace, Mirrors: p.target.mirrors, WatchNamespaces: p.target.watched,
		Doubts: p.target.doubts, Retained: p.draft.Retained, Agreed: p.draft.Agreed,
	}
	found := release.Index(p.draft.Found)
	for _, o := range shipped.Objects {
		if id := release.IDOf(o); found[id] != nil || slices.Contains(p.input.Past.Preexisting, id) {
			content.Preexisting = append(content.Preexisting, id)
		}
	}
	for _, edit := range finished.Edits {
		content.Edits = append(content.Edits, plan.Mark{Object: edit.Object, Path: edit.Path})
	}
	if p.request.CRDsOnly { // The edits of the other objects were not looked at, and still stand.
		content.Edits = append(content.Edits, slices.DeleteFunc(slices.Clone(p.input.Past.Carried), func(m plan.Mark) bool {
			return m.Object.Type() == release.CRD
		})...)
	}
	for _, c := range finished.Changes {
		if saved := p.input.Past.Saved[c.Object]; c.Action == plan.Create && saved != nil {
			content.Saved = append(content.Saved, saved)
		} else if c.Action == plan.Recreate {
			content.Saved = append(content.Saved, c.Live)
		}
	}
	return content
}

// adoption records what another tool installed, so that even the first upgrade can be rolled back.
func (p *planning) adoption(finished *plan.Plan) record {
	found := release.Release{Version: finished.From, Source: "the cluster", Objects: p.draft.Found}
	if base := p.state.baseWith(p.target.base); base != nil {
		found.Source, found.Objects = base.Source, slices.Concat(base.Objects, found.Objects)
	}
	return record{
		Revision: history.Revision{
			Installation: p.request.Installation, Number: p.state.log.Last().Number + 1, Status: history.Succeeded, Operation: plan.Adopt,
			Version: found.Version, Source: found.Source, Digest: found.Digest(), Package: p.target.pkg,
		},
		content: history.Content{Objects: found.Objects, Namespace: p.target.namespace, Doubts: p.draft.Doubts},
	}
}
