package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// Edit is an edit as users see it. An empty path means the whole object.
type Edit struct {
	// ID is stable: Deployment/olm/olm-operator:spec.replicas.
	ID      string        `json:"id"`
	Outcome merge.Outcome `json:"outcome"`
	Object  kube.ID       `json:"object"`
	Path    string        `json:"path"`
	// Base, Live and New are left out where the field is absent.
	Base     any      `json:"base,omitempty"`
	Live     any      `json:"live,omitempty"`
	New      any      `json:"new,omitempty"`
	Managers []string `json:"managers,omitempty"`
	// Parts are the paths of what was edited, if the release drops the whole value or object.
	Parts []string `json:"parts,omitempty"`
	// Refused says that the server takes the object only without this edit.
	Refused bool `json:"refused,omitempty"`
	// Image says that keeping the edit keeps another image than the release's.
	Image bool `json:"image,omitempty"`
	// Doubtful says that the base's value is unknown.
	Doubtful bool `json:"doubtful,omitempty"`

	installed bool
	// disputed says that the live value may be another release's rather than an edit.
	disputed bool
}

// Mark is a path in an object.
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

func pathsIn(marks []Mark, id kube.ID) []string {
	var paths []string
	for _, m := range marks {
		if m.Object == id && m.Path != "" {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// Decisions settle conflicts. Taking an edit that is no conflict gives it up too.
type Decisions struct {
	// Keep and Take hold IDs of edits.
	Keep, Take []string
	// OnConflict is merge.Kept or merge.Taken for every other conflict, or empty.
	OnConflict merge.Outcome
	// KeepDropped lets a blanket keep cover an edited container or workload that the release drops.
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
		return merge.Conflict // Keeping an image unawares would make the upgrade do nothing.
	}
	return d.OnConflict
}

// decide settles an edit by the user's decisions. One that may be another release's value is not kept unasked.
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
		disputed: d.disputes(id, e),
	})
}

func (d *Draft) decideObject(id kube.ID, edit merge.Edit) merge.Outcome {
	edit.Outcome = d.decide(id, edit)
	d.addEdit(id, edit)
	return edit.Outcome
}

// What an edit of a whole object shows in place of values.
const (
	present = "(present)"
	changed = "(changed)"
	edited  = "(edited)"
)

// staysDeleted reports whether someone deleted the object, and that edit stands.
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

// deletedOnPurpose is false where an object went with its Namespace or CRD, with everything else, or by an attempt.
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
