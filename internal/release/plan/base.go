package plan

import (
	"fmt"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// findBase sets the base of a live object in the merge's input. It uses the first of these that exists: the
// installation's base, the form that opgrade last wrote, the last-applied annotation, and a guess from the field
// managers.
func (d *Draft) findBase(id kube.ID, in *merge.Input) {
	past := d.in.Past
	for _, attempt := range past.Attempts {
		if o := attempt[id]; o != nil {
			in.Attempts = append(in.Attempts, o)
		}
	}
	in.Agreed = pathsIn(past.Agreed, id)
	ours := d.owns(in.Live)
	switch {
	case d.base[id] != nil:
		in.Base, in.GuessedFields = d.base[id], pathsIn(past.GuessedFields, id)
		in.Recorded = past.Recorded && ours && !d.Mismatched()
		before := past.Unmirrored[id]
		if before != nil && in.GuessedFields == nil && !reflect.DeepEqual(before.Object, in.Base.Object) {
			in.Attempts = append(in.Attempts, before)
		}
		return
	case ours && past.Retained[id] != nil:
		in.Base = past.Retained[id]
		return
	case ours && len(in.Attempts) > 0 && d.attemptWrote(id, *in):
		in.Base, in.Recorded = in.Attempts[0], true
		return
	}
	d.guessBase(id, in)
	d.Found = append(d.Found, in.Base)
	for _, path := range in.GuessedFields {
		d.GuessedFields = append(d.GuessedFields, Mark{id, path})
	}
}

// attemptWrote reports whether an unfinished revision wrote the live object. If the object existed before that
// revision, it may still be as an unrecorded release left it, because the revision may have failed before writing it.
func (d *Draft) attemptWrote(id kube.ID, in merge.Input) bool {
	if !slices.Contains(d.in.Past.Preexisting, id) {
		return true
	}
	in.Base, in.New, in.Decide = in.Attempts[0], in.Attempts[0], nil
	return !slices.ContainsFunc(merge.Merge(in).Edits, func(e merge.Edit) bool {
		return !e.Known && (e.Live == nil || e.Origin != merge.Edited)
	})
}

// inputAgainstBase returns the input for a merge that only finds the edits of an object that an earlier release
// shipped.
func (d *Draft) inputAgainstBase(id kube.ID, shipped *kube.Object) merge.Input {
	in := merge.Input{
		Live: d.in.Live[id], New: shipped, Autoscaled: d.in.Autoscaled[id], KnownEdits: d.protectedPaths(id),
		ForHelm: d.in.Helm != nil,
	}
	if crd := d.liveCRDs[id.GroupKind()]; crd != nil {
		in.Definitions = []*kube.Object{crd}
	}
	d.findBase(id, &in)
	return in
}

// guessBase sets the base of an object that no known release has.
func (d *Draft) guessBase(id kube.ID, in *merge.Input) {
	holdsSettings := id.Type() == kube.Secret || id.Type() == kube.ConfigMap
	known := d.in.Past.Base != nil && !d.in.Past.Partial && !d.in.Past.Guessed || d.fresh || d.mismatch.forgotten != nil
	if holdsSettings && known && kube.InstallationOf(in.Live) == "" && !d.owns(in.Live) && in.OwnerMarks == nil {
		// No release created this Secret or ConfigMap, so the base is empty and all of its values count as edits.
		in.Base = &kube.Object{}
		in.Base.SetGroupVersionKind(in.New.GroupVersionKind())
		in.Base.SetNamespace(id.Namespace)
		in.Base.SetName(id.Name)
	} else if in.Base = merge.LastApplied(*in); in.Base == nil {
		in.Base, in.GuessedFields = merge.Infer(*in)
		d.guessed = append(d.guessed, id)
	}
}

// isFresh reports whether the operator is not installed yet. Objects that outlast an uninstall or that people create
// in advance, such as CRDs and Secrets, may exist already, and so may a service account that is shared.
func (d *Draft) isFresh() bool {
	operator, found := false, false
	for _, o := range d.in.Release.Objects {
		id := kube.IDOf(o)
		t := id.Type()
		operator = operator || t.IsWorkload()
		if d.in.Live[id] == nil || t == kube.Namespace || d.sharesAccount(d.in.Live[id]) {
			continue
		}
		if found = true; !t.HoldsData() && t != kube.Secret && t != kube.ConfigMap && d.newCRDs[id.GroupKind()] == nil {
			return false
		}
	}
	return operator || !found
}

// noteStaleSchema adds a note to the plan if the live CRD has a schema that no known release has.
func (d *Draft) noteStaleSchema(in merge.Input) {
	isLive := func(crd *kube.Object) bool { return merge.SameSchemas(crd, in.Live) }
	if !slices.ContainsFunc(append([]*kube.Object{in.Base, in.New}, in.Attempts...), isLive) {
		d.notes = append(d.notes, fmt.Sprintf(
			"The live schema of %s is stale or was changed: it is not the base's. "+
				"The release's replaces it, and the checks start from the live one.",
			in.Live.GetName()))
	}
}
