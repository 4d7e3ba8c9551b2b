package history

import (
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// BaseWith returns the recorded base, completed with the objects that only the given release has. Either may be
// missing.
func (s State) BaseWith(given *source.Release) *source.Release {
	if s.Base == nil {
		return given
	}
	base := source.Release{Version: s.Base.Version, Source: s.Base.Source, Objects: s.Base.Content.Objects}
	if given != nil {
		recorded := kube.Index(base.Objects)
		rest := given.Only(func(o *kube.Object) bool { return recorded[kube.IDOf(o)] == nil })
		base = source.Release{
			Version: given.Version, Source: given.Source, Objects: slices.Concat(base.Objects, rest.Objects),
		}
	}
	return &base
}

// Past returns what a plan needs to know about the earlier revisions. given is the base that the user supplied, or
// nil. The current mirrors are applied to the base, so an image that someone has already moved to a mirror is not an
// edit.
func (s State) Past(given *source.Release, mirrors kube.Mirrors) plan.Past {
	past := plan.Past{Retained: map[kube.ID]*kube.Object{}, Saved: map[kube.ID]*kube.Object{}}
	var before kube.Mirrors
	if s.Base != nil {
		past.Recorded, past.Applied = true, s.Base.Operation != plan.Adopt && given == nil
		past.Partial, past.Preexisting = s.OnlyCRDs() && given == nil, s.Latest().Preexisting
		given = s.BaseWith(given)
		past.GuessedFields, before = s.Base.Content.GuessedFields, s.Base.Content.Mirrors
		past.Admitted = s.Base.Admitted
	}
	if given != nil {
		past.Base = &source.Release{Version: given.Version, Objects: mirrors.Rewrite(given.Objects)}
		if !maps.Equal(before, mirrors) {
			past.Unmirrored = kube.Index(before.Rewrite(given.Objects))
		}
	}
	for _, r := range s.records() {
		past.KnownEdits = append(past.KnownEdits, r.Content.Edits...)
		maps.Copy(past.Retained, kube.Index(r.Content.Retained))
	}
	for _, r := range s.Log {
		past.Images = append(past.Images, r.Images...)
	}
	past.Attempts = s.transitions()
	for _, r := range s.Attempts {
		past.Attempts = append(past.Attempts, kube.Index(r.Content.Mirrors.Rewrite(r.Content.Objects)))
		past.Mismatched = past.Mismatched || r.Content.Mismatched
		past.Preexisting = slices.Concat(past.Preexisting, r.Content.Preexisting)
		past.Agreed = append(past.Agreed, r.Content.Agreed...)
		maps.Copy(past.Saved, kube.Index(r.Content.Saved))
	}
	return past
}

// transitions returns one copy of an unfinished revision's objects for each temporary CRD that the revision may have
// installed to migrate instances. The merge treats each copy as another unfinished revision, so a temporary CRD that an
// interrupted run left in the cluster counts neither as stale nor as edited.
func (s State) transitions() []map[kube.ID]*kube.Object {
	var all []map[kube.ID]*kube.Object
	for _, r := range s.Attempts {
		for _, form := range r.Content.Transitional {
			attempt := kube.Index(r.Content.Mirrors.Rewrite(r.Content.Objects))
			attempt[kube.IDOf(form)] = form
			all = append(all, attempt)
		}
	}
	return all
}
