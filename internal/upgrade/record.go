package upgrade

import (
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// records returns the revisions that Apply writes before the plan's first step: the pending revision, preceded by one
// for the adopted objects if another tool installed them. It returns none if the plan changes nothing.
func records(t target, draft *plan.Draft, e evaluation, s schedule.Schedule, finished *plan.Plan) []history.Record {
	shipped, last := t.recordedRelease(), t.state.Log.Last()
	next := history.Record{
		Revision: history.Revision{
			Installation: t.request.Installation, Number: last.Number + 1, Status: history.Pending,
			Operation: finished.Operation, Version: shipped.Version, Source: shipped.Source, Digest: shipped.Digest(),
			Restores: t.restores, Origin: shipped.Origin, Package: t.pkg, CSV: t.recordedCSV(),
			Requires: t.recordedDependencies(),
		},
		Content: revisionContent(t, draft, shipped, finished),
	}
	next.Content.Transitional, next.Content.Behind = transitionalCRDs(t, s), e.migration.StillBehind()
	next.Rewrites = slices.ContainsFunc(s.Migrations, func(m schedule.CRDMigration) bool { return m.Rewrite != nil })
	if t.helm != nil {
		return t.helm.records(next, finished)
	}
	repeats := last.Digest == next.Digest && maps.Equal(t.mirrors, t.state.Latest().Mirrors) &&
		t.overlay.Equal(t.state.Latest().Overlay) &&
		(last.CSV == "" || last.CSV == next.CSV) // Two rebuilds of a version can have the same objects.
	switch {
	case repeats && last.Status == history.Succeeded && !finished.Writes() && !draft.Mismatched():
		// There is nothing new to record. After a mismatch there would be: what the user has decided to keep.
		return nil
	case repeats && last.Status == history.Pending && last.Restores == next.Restores:
		// This run finishes the revision that was interrupted.
		next.Number, next.Rewrites = last.Number, next.Rewrites || last.Rewrites
	case finished.Operation == plan.Upgrade && (len(t.state.Log) == 0 || t.state.OnlyCRDs() && adoptsMoreThanCRDs(t, draft)):
		next.Number++
		// An extra revision records the objects that another tool had installed, so this one need not list them.
		next.Content.Preexisting = nil
		return []history.Record{adoption(t, draft, finished), next}
	}
	return []history.Record{next}
}

// recordedRelease returns the release for the new revision. An upgrade of the CRDs alone keeps the base's other objects.
func (t target) recordedRelease() source.Release {
	shipped := t.release
	if t.request.CRDsOnly && t.state.Base != nil {
		if rest := slices.DeleteFunc(slices.Clone(t.state.Base.Content.Objects), kube.IsCRD); len(rest) > 0 {
			shipped.Objects, shipped.Version = append(rest, shipped.Objects...), t.state.Base.Version
		}
	}
	return shipped
}

// recordedCSV names the bundle whose operator will run. After an upgrade of the CRDs alone, that is still the base's.
func (t target) recordedCSV() string {
	if t.request.CRDsOnly && t.state.Base != nil && !t.state.OnlyCRDs() {
		return t.state.Base.CSV
	}
	return t.csv
}

// adoptsMoreThanCRDs reports whether the plan takes over objects other than CRDs from another tool.
func adoptsMoreThanCRDs(t target, draft *plan.Draft) bool {
	return t.base != nil || slices.ContainsFunc(draft.Found, kube.IsNoCRD)
}

// revisionContent returns the shipped objects of the new revision, with what later plans need to know about them.
func revisionContent(t target, draft *plan.Draft, shipped source.Release, finished *plan.Plan) history.Content {
	content := history.Content{
		Objects: shipped.Objects, Namespace: t.namespace, Mirrors: t.mirrors, WatchNamespaces: t.watched,
		GuessedFields: t.guessedFields, Retained: draft.Retained, Agreed: draft.Agreed,
		Config: t.config, Overlay: t.overlay, Mismatched: draft.Mismatched(), Retires: t.retires,
	}
	found := kube.Index(draft.Found)
	for _, o := range shipped.Objects {
		if id := kube.IDOf(o); found[id] != nil || slices.Contains(draft.Input().Past.Preexisting, id) {
			content.Preexisting = append(content.Preexisting, id)
		}
	}
	for _, edit := range finished.Edits {
		if edit.Outcome != merge.Taken {
			content.Edits = append(content.Edits, plan.Mark{Object: edit.Object, Path: edit.Path})
		}
	}
	if t.request.CRDsOnly { // The plan did not look at the other objects, so their known edits still stand.
		content.Edits = append(content.Edits, slices.DeleteFunc(slices.Clone(draft.Input().Past.KnownEdits), func(m plan.Mark) bool {
			return m.Object.Type() == kube.CRD
		})...)
	}
	for _, c := range finished.Changes {
		if saved := draft.Input().Past.Saved[c.Object]; c.Action == plan.Create && saved != nil {
			content.Saved = append(content.Saved, saved)
		} else if c.Action == plan.Recreate {
			content.Saved = append(content.Saved, c.Live)
		}
	}
	return content
}

// transitionalCRDs returns the transitional CRDs to record: those of the schedule, and those of an unfinished run
// before it. A later plan that finds one of them in the cluster then does not take it for an edit.
func transitionalCRDs(t target, s schedule.Schedule) []*kube.Object {
	var forms []*kube.Object
	if len(t.state.Attempts) > 0 {
		forms = slices.Clone(t.state.Latest().Transitional)
	}
	shipped := kube.Index(t.release.Objects)
	for _, m := range s.Migrations {
		for _, form := range m.TransitionalCRDs() {
			known := func(o *kube.Object) bool { return kube.IDOf(o) == m.CRD && merge.SameSchemas(o, form) }
			if !slices.ContainsFunc(forms, known) {
				forms = append(forms, schedule.WithVersions(shipped[m.CRD], form))
			}
		}
	}
	return forms
}

// adoption returns a revision of what another tool installed, so that even the first upgrade can be rolled back.
func adoption(t target, draft *plan.Draft, finished *plan.Plan) history.Record {
	found := source.Release{Version: finished.From, Source: "the cluster", Objects: draft.Found}
	if base := t.state.BaseWith(t.base); base != nil {
		found.Source, found.Objects = base.Source, slices.Concat(base.Objects, found.Objects)
	}
	return history.Record{
		Revision: history.Revision{
			Installation: t.request.Installation, Number: t.state.Log.Last().Number + 1,
			Status: history.Succeeded, Operation: plan.Adopt,
			Version: found.Version, Source: found.Source, Digest: found.Digest(), Package: t.pkg,
			CSV: t.request.Running.name(),
		},
		Content: history.Content{Objects: found.Objects, Namespace: t.namespace, GuessedFields: draft.GuessedFields},
	}
}
