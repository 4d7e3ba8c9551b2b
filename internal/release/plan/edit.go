package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// Edit is an edit as it is shown to users. An empty Path stands for the whole object.
type Edit struct {
	// ID is the same in every run, such as Deployment/olm/olm-operator:spec.replicas.
	ID      string        `json:"id"`
	Outcome merge.Outcome `json:"outcome"`
	Object  kube.ID       `json:"object"`
	Path    string        `json:"path"`
	// Base, Live and New are left out where the field is absent.
	Base     any      `json:"base,omitempty"`
	Live     any      `json:"live,omitempty"`
	New      any      `json:"new,omitempty"`
	Managers []string `json:"managers,omitempty"`
	// Parts are the paths of the edited fields, if the release drops the whole value or object around them.
	Parts []string `json:"parts,omitempty"`
	// Refused reports that the API server accepts the object only without this edit.
	Refused bool `json:"refused,omitempty"`
	// Image reports that keeping the edit keeps another image than the release's.
	Image bool `json:"image,omitempty"`
	// Doubtful reports that the base's value is unknown, so the live value may not be an edit at all.
	Doubtful bool `json:"doubtful,omitempty"`

	// installed reports that only the tool that installed the object owns the live value.
	installed bool
	// enclosed reports that the live value is part of a list or map that can be written only as a whole.
	enclosed bool
	// disputed reports that the live value may come from another release and not from an edit.
	disputed bool
	// carried reports that the edit was found in the workload that Object replaces.
	carried bool
}

// Mark identifies a field of an object, or the whole object if Path is empty.
type Mark struct {
	Object kube.ID `json:"object"`
	Path   string  `json:"path"`
}

// String returns the ID of an edit at the mark.
func (m Mark) String() string {
	if m.Path == "" {
		return m.Object.String()
	}
	return m.Object.String() + ":" + m.Path
}

// pathsIn returns the paths of the marks that identify a field of the given object.
func pathsIn(marks []Mark, id kube.ID) []string {
	var paths []string
	for _, m := range marks {
		if m.Object == id && m.Path != "" {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// Decisions are the user's choices about conflicts. Take also works on an edit that is not a conflict, and discards
// it.
type Decisions struct {
	// Keep and Take hold IDs of edits.
	Keep, Take []string
	// OnConflict decides every conflict that Keep and Take do not name. It is merge.Kept, merge.Taken or empty.
	OnConflict merge.Outcome
	// KeepDropped lets OnConflict keep an edited container or workload that the release drops.
	KeepDropped bool
}

func (d Decisions) decide(id string, edit merge.Edit) merge.Outcome {
	switch {
	case slices.Contains(d.Take, id):
		return merge.Taken
	case slices.Contains(d.Keep, id):
		return merge.Kept
	case edit.Outcome != merge.Conflict || d.OnConflict == "":
		return edit.Outcome
	case d.OnConflict == merge.Kept && edit.Image && (edit.Parts == nil || !d.KeepDropped):
		// An image must be kept by its ID, because keeping it by accident would leave the old version running.
		return merge.Conflict
	}
	return d.OnConflict
}

// decide applies the user's decisions to an edit. A value that may come from another release is a conflict until the
// user decides it.
func (d *Draft) decide(id kube.ID, edit merge.Edit) merge.Outcome {
	if d.disputes(id, edit) {
		edit.Outcome = merge.Conflict
	}
	return d.in.decide(Mark{id, edit.Path}.String(), edit)
}

func (d *Draft) addEdit(id kube.ID, e merge.Edit) {
	d.edits = append(d.edits, Edit{
		ID: Mark{id, e.Path}.String(), Outcome: e.Outcome, Object: id, Path: e.Path,
		Base: shown(id, e.Path, e.Base), Live: shown(id, e.Path, e.Live), New: shown(id, e.Path, e.New),
		Managers: e.Managers, Parts: e.Parts, Image: e.Image, Doubtful: e.Doubtful, installed: e.Installed,
		disputed: d.disputes(id, e), enclosed: e.Enclosed,
	})
}

// decideObject decides and records an edit that concerns a whole object, such as its deletion.
func (d *Draft) decideObject(id kube.ID, edit merge.Edit) merge.Outcome {
	edit.Outcome = d.decide(id, edit)
	d.addEdit(id, edit)
	return edit.Outcome
}

// An edit of a whole object shows these words in place of values.
const (
	present = "(present)"
	changed = "(changed)"
	edited  = "(edited)"
)

// staysDeleted reports whether someone deleted the object and the plan keeps it deleted.
func (d *Draft) staysDeleted(o *kube.Object) bool {
	id := kube.IDOf(o)
	base := d.base[id]
	if base == nil || kube.IsSigned(o) || !d.deletedOnPurpose(id) {
		return false
	}
	edit := merge.Edit{Outcome: merge.Kept, Base: present, New: present}
	edit.Known = slices.Contains(d.in.Past.KnownEdits, Mark{Object: id})
	if len(merge.Merge(merge.Input{Base: base, Live: base, New: o}).Diffs) > 0 {
		edit.Outcome, edit.New = merge.Conflict, changed
	}
	if _, expires := kube.Map(base.Object, "spec")["ttlSecondsAfterFinished"]; expires {
		return edit.Outcome == merge.Kept // A finished Job removed itself; only a changed one runs again.
	}
	return d.decideObject(id, edit) != merge.Taken
}

// deletedOnPurpose reports whether the absence of an object counts as an edit. It does not if the object was deleted
// along with its Namespace or CRD, along with the whole installation, or by an unfinished revision.
func (d *Draft) deletedOnPurpose(id kube.ID) bool {
	pruned := func(attempt map[kube.ID]*kube.Object) bool {
		return attempt[id] == nil && !slices.Contains(d.in.Past.Agreed, Mark{Object: id})
	}
	namespace := kube.NamespaceID(id.Namespace)
	switch {
	case id.Type() == kube.CRD, id.Type() == kube.Namespace, slices.ContainsFunc(d.in.Past.Attempts, pruned):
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
