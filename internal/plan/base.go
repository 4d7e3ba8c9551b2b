package plan

import (
	"fmt"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/merge"
	"opgrade.dev/opgrade/internal/release"
)

// findBase gives a live object the best base there is: the installation's, what opgrade last wrote,
// the last-applied annotation, or else a guess from its field managers.
func (d *Draft) findBase(id release.ID, in *merge.Input) {
	past := d.in.Past
	for _, attempt := range past.Attempts {
		if o := attempt[id]; o != nil {
			in.Attempts = append(in.Attempts, o)
		}
	}
	in.Agreed = pathsIn(past.Agreed, id)
	ours := ownerLabel(in.Live) == d.in.Installation
	switch {
	case d.base[id] != nil:
		in.Base, in.Doubts, in.Recorded = d.base[id], pathsIn(past.Doubts, id), past.Recorded && ours
		if before := past.Unmirrored[id]; before != nil && in.Doubts == nil && !reflect.DeepEqual(before.Object, in.Base.Object) {
			in.Attempts = append(in.Attempts, before)
		}
		return
	case ours && past.Retained[id] != nil:
		in.Base = past.Retained[id]
		return
	case ours && len(in.Attempts) > 0:
		in.Base, in.Recorded = in.Attempts[0], true
		return
	}
	d.guessBase(id, in)
	d.Found = append(d.Found, in.Base)
	for _, path := range in.Doubts {
		d.Doubts = append(d.Doubts, Mark{id, path})
	}
}

// guessBase is for an object that no known release has.
func (d *Draft) guessBase(id release.ID, in *merge.Input) {
	holdsSettings := id.Type() == release.Secret || id.Type() == release.ConfigMap
	known := d.in.Past.Base != nil && !d.in.Past.Partial || d.fresh
	if holdsSettings && known && ownerLabel(in.Live) == "" && in.Shed == nil {
		// No release made it, so all of it is someone's own.
		in.Base = &release.Object{}
		in.Base.SetGroupVersionKind(in.New.GroupVersionKind())
		in.Base.SetNamespace(id.Namespace)
		in.Base.SetName(id.Name)
	} else if in.Base = merge.LastApplied(*in); in.Base == nil {
		in.Base, in.Doubts = merge.Infer(*in)
		d.guessed = append(d.guessed, id)
	}
}

// isFresh reports whether no operator is there yet, but at most what outlasts one or is made for it beforehand.
func (d *Draft) isFresh() bool {
	operator, found := false, false
	for _, o := range d.in.Release.Objects {
		id := release.IDOf(o)
		t := id.Type()
		operator = operator || t.IsWorkload()
		if d.in.Live[id] == nil || t == release.Namespace {
			continue
		}
		if found = true; !t.HoldsData() && t != release.Secret && t != release.ConfigMap && d.newCRDs[id.GroupKind()] == nil {
			return false
		}
	}
	return operator || !found
}

// staysDeleted reports whether someone deleted the object, and that edit stands.
func (d *Draft) staysDeleted(o *release.Object) bool {
	id := release.IDOf(o)
	base := d.base[id]
	if base == nil || release.IsSigned(o) || !d.deletedOnPurpose(id) {
		return false
	}
	edit := merge.Edit{Outcome: merge.Kept, Base: present, New: present}
	if len(merge.Merge(merge.Input{Base: base, Live: base, New: o}).Diffs) > 0 {
		edit.Outcome, edit.New = merge.Conflict, changed
	}
	if _, expires := release.Map(base.Object, "spec")["ttlSecondsAfterFinished"]; expires {
		return edit.Outcome == merge.Kept // A finished Job removed itself; only a changed one runs again.
	}
	return d.decideObject(id, edit) != merge.Taken
}

// What an edit of a whole object shows in place of values.
const (
	present = "(present)"
	changed = "(changed)"
	edited  = "(edited)"
)

// deletedOnPurpose is false where an object went with its Namespace or CRD, with everything else, or by an attempt.
func (d *Draft) deletedOnPurpose(id release.ID) bool {
	pruned := func(attempt map[release.ID]*release.Object) bool {
		return attempt[id] == nil && !slices.Contains(d.in.Past.Agreed, Mark{Object: id})
	}
	namespace := release.ID{Kind: "Namespace", Name: id.Namespace}
	switch {
	case id.Type() == release.CRD, id.Type() == release.Namespace, slices.ContainsFunc(d.in.Past.Attempts, pruned):
		return false
	case d.newCRDs[id.GroupKind()] != nil && d.liveCRDs[id.GroupKind()] == nil:
		return false
	case d.base[namespace] != nil && d.in.Live[namespace] == nil:
		return false
	}
	for other := range d.base {
		if d.in.Live[other] != nil && (len(d.base) == 1 || !other.Type().HoldsData()) {
			return true
		}
	}
	return false
}

func (d *Draft) decideObject(id release.ID, edit merge.Edit) merge.Outcome {
	edit.Outcome = d.in.decide(id.String(), edit)
	d.addEdit(id, edit)
	return edit.Outcome
}

func (d *Draft) addEdit(id release.ID, e merge.Edit) {
	d.edits = append(d.edits, Edit{
		ID: Mark{id, e.Path}.String(), Outcome: e.Outcome, Object: id, Path: e.Path,
		Base: shown(id, e.Path, e.Base), Live: shown(id, e.Path, e.Live), New: shown(id, e.Path, e.New),
		Managers: e.Managers, Image: e.Image, Doubtful: e.Doubtful,
	})
}

func (d *Draft) noteStaleSchema(in merge.Input) {
	versions := func(crd *release.Object) any { return release.Map(crd.Object, "spec")["versions"] }
	isLive := func(crd *release.Object) bool { return merge.SameVersions(versions(crd), versions(in.Live)) }
	if !slices.ContainsFunc(append([]*release.Object{in.Base, in.New}, in.Attempts...), isLive) {
		d.notes = append(d.notes, fmt.Sprintf(
			"The live schema of %s is stale or was changed: it is not the base's. The release's replaces it, and the checks start from the live one.",
			in.Live.GetName()))
	}
}
