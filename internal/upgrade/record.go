package upgrade

import (
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// records returns the revisions that state the plan's intent, or none if it has none.
func (p *planning) records(finished *plan.Plan, courses []plan.CRDMigration) []history.Record {
	shipped, last := p.shipped(), p.state.Log.Last()
	next := history.Record{
		Revision: history.Revision{
			Installation: p.request.Installation, Number: last.Number + 1, Status: history.Pending, Operation: finished.Operation,
			Version: shipped.Version, Source: shipped.Source, Digest: shipped.Digest(), Restores: p.target.restores,
			Package: p.target.pkg, CSV: p.shippedCSV(),
		},
		Content: p.content(shipped, finished),
	}
	next.Content.Transitional = p.transitional(courses)
	next.Rewrites = slices.ContainsFunc(courses, func(c plan.CRDMigration) bool { return c.Rewrite != nil })
	repeats := last.Digest == next.Digest && maps.Equal(p.target.mirrors, p.state.Latest().Mirrors) &&
		(last.CSV == "" || last.CSV == next.CSV) // Two rebuilds of a version can have the same objects.
	switch {
	case repeats && last.Status == history.Succeeded && !finished.Writes() && !p.draft.Mismatched():
		return nil // After a mismatch, a revision is needed even so, to record what the user decided to keep.
	case repeats && last.Status == history.Pending && last.Restores == next.Restores:
		next.Number, next.Rewrites = last.Number, next.Rewrites || last.Rewrites // This run finishes the one that was cut off.
	case finished.Operation == plan.Upgrade && (len(p.state.Log) == 0 || p.state.OnlyCRDs() && p.adoptsTheRest()):
		next.Number++
		next.Content.Preexisting = nil // The adoption's revision has them.
		return []history.Record{p.adoption(finished), next}
	}
	return []history.Record{next}
}

// shippedCSV names the bundle whose operator will run. An upgrade of the CRDs alone leaves the base's running.
func (p *planning) shippedCSV() string {
	if p.request.CRDsOnly && p.state.Base != nil && !p.state.OnlyCRDs() {
		return p.state.Base.CSV
	}
	return p.target.csv
}

func (p *planning) adoptsTheRest() bool {
	return p.target.base != nil || slices.ContainsFunc(p.draft.Found, kube.IsNoCRD)
}

func (p *planning) content(shipped source.Release, finished *plan.Plan) history.Content {
	content := history.Content{
		Objects: shipped.Objects, Namespace: p.target.namespace, Mirrors: p.target.mirrors, WatchNamespaces: p.target.watched,
		GuessedFields: p.target.doubts, Retained: p.draft.Retained, Agreed: p.draft.Agreed, Behind: p.migration.StillBehind(),
		Config: p.target.config, Mismatched: p.draft.Mismatched(),
	}
	found := kube.Index(p.draft.Found)
	for _, o := range shipped.Objects {
		if id := kube.IDOf(o); found[id] != nil || slices.Contains(p.input.Past.Preexisting, id) {
			content.Preexisting = append(content.Preexisting, id)
		}
	}
	for _, edit := range finished.Edits {
		if edit.Outcome != merge.Taken {
			content.Edits = append(content.Edits, plan.Mark{Object: edit.Object, Path: edit.Path})
		}
	}
	if p.request.CRDsOnly { // The edits of the other objects were not looked at, and still stand.
		content.Edits = append(content.Edits, slices.DeleteFunc(slices.Clone(p.input.Past.KnownEdits), func(m plan.Mark) bool {
			return m.Object.Type() == kube.CRD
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

// transitional returns the forms to record: the plan's, and those of the run that it finishes.
func (p *planning) transitional(courses []plan.CRDMigration) []*kube.Object {
	var forms []*kube.Object
	if len(p.state.Attempts) > 0 {
		forms = slices.Clone(p.state.Latest().Transitional)
	}
	shipped := kube.Index(p.target.Objects)
	for _, course := range courses {
		for _, form := range course.Forms() {
			known := func(o *kube.Object) bool { return kube.IDOf(o) == course.CRD && merge.SameSchemas(o, form) }
			if !slices.ContainsFunc(forms, known) {
				forms = append(forms, plan.WithVersions(shipped[course.CRD], form))
			}
		}
	}
	return forms
}

// adoption records what another tool installed, so that even the first upgrade can be rolled back.
func (p *planning) adoption(finished *plan.Plan) history.Record {
	found := source.Release{Version: finished.From, Source: "the cluster", Objects: p.draft.Found}
	if base := p.state.BaseWith(p.target.base); base != nil {
		found.Source, found.Objects = base.Source, slices.Concat(base.Objects, found.Objects)
	}
	return history.Record{
		Revision: history.Revision{
			Installation: p.request.Installation, Number: p.state.Log.Last().Number + 1, Status: history.Succeeded, Operation: plan.Adopt,
			Version: found.Version, Source: found.Source, Digest: found.Digest(), Package: p.target.pkg,
			CSV: p.request.Running.name(),
		},
		Content: history.Content{Objects: found.Objects, Namespace: p.target.namespace, GuessedFields: p.draft.GuessedFields},
	}
}
