package plan

import (
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// pausedPath is the field that pauses a Deployment's rollouts. A Deployment that is created paused starts no pods.
const pausedPath = "spec.paused"

// renames returns the workloads of earlier revisions that the release has under another name. After an unfinished
// revision, two of them can have the same successor. The later one comes first, because it has the later edits.
func (d *Draft) renames() []kube.Rename {
	var all []kube.Rename
	for _, earlier := range slices.Backward(append([]map[kube.ID]*kube.Object{d.base}, d.in.Past.Attempts...)) {
		for _, r := range kube.Renames(slices.Collect(maps.Values(earlier)), d.in.Release.Objects) {
			if !slices.ContainsFunc(all, func(other kube.Rename) bool { return other.From == r.From }) {
				all = append(all, r)
			}
		}
	}
	return all
}

// followRename handles the deletion of a workload that the release has renamed to successor. If the plan creates the
// successor, the edits are carried to it. If an earlier run has created it, they must be there already.
func (d *Draft) followRename(old *Change, successor kube.ID) {
	next, created := kube.Index(d.After)[successor], d.changeOf(successor, Create)
	if next == nil { // Someone has deleted the successor, and it stays deleted.
		d.retainIfEdited(old)
		return
	}
	in := d.renameInput(old, next)
	canCarry := created != nil && created.Replaces == nil && d.in.Past.Saved[successor] == nil
	if canCarry {
		in.New = created.Shipped()
	}
	switch {
	case slices.Contains(slices.Concat(d.in.Keep, d.in.Take), old.Object.String()):
		// A decision about the old workload as a whole retains it, or deletes it together with its edits.
		in.Decide = func(merge.Edit) merge.Outcome { return merge.Taken }
		if d.retainIfEdited(old); canCarry && old.Action == Delete {
			link(old, created, merge.Merge(in))
		}
	case canCarry:
		result := merge.Merge(in)
		link(old, created, result)
		d.carry(created, in, result)
	case slices.ContainsFunc(merge.Merge(in).Edits, wouldBeLost):
		d.retainIfEdited(old)
	}
}

// changeOf returns the draft's change to an object if it has the given action, and otherwise nil.
func (d *Draft) changeOf(id kube.ID, action Action) *Change {
	if i := slices.IndexFunc(d.Changes, func(c *Change) bool { return c.Object == id && c.Action == action }); i >= 0 {
		return d.Changes[i]
	}
	return nil
}

// renameInput returns the input that merges a live workload into its successor. What the revisions know is recorded
// under the old name, while the user's decisions name the successor.
func (d *Draft) renameInput(old *Change, successor *kube.Object) merge.Input {
	in := d.inputAgainstBase(old.Object, old.Shipped())
	in.New, in.Installation, in.Renamed = successor, d.in.Installation, true
	if other, owned := old.toolOf(old.Live); owned {
		in.OwnerMarks = other.Marks
	}
	in.Decide = func(edit merge.Edit) merge.Outcome {
		decisions, paused := d.in.Decisions, edit.Path == pausedPath && edit.Live == true
		if paused || d.disputes(old.Object, edit) {
			edit.Outcome = merge.Conflict
		}
		if paused && decisions.OnConflict == merge.Kept {
			decisions.OnConflict = "" // Keeping the pause would stop the operator, so it must be kept by its ID.
		}
		return decisions.decide(Mark{kube.IDOf(successor), edit.Path}.String(), edit)
	}
	return in
}

// link makes the two changes of a rename refer to each other, and gives the create the differences to show.
func link(old, created *Change, result merge.Result) {
	old.ReplacedBy, created.Replaces = new(created.Object), new(old.Object)
	created.renameDiffs = slices.DeleteFunc(result.Diffs, func(d merge.Diff) bool { return d.Path == "metadata.name" })
}

// carry puts the edits of a renamed workload into its successor. They are listed, and so recorded in the revision, as
// edits of the successor. Later plans depend on that record, because opgrade will be their only field manager.
func (d *Draft) carry(created *Change, in merge.Input, result merge.Result) {
	for _, edit := range result.Edits {
		d.addEdit(created.Object, edit)
		added := &d.edits[len(d.edits)-1]
		added.carried, added.disputed = true, d.disputes(*created.Replaces, edit)
	}
	if !slices.ContainsFunc(result.Edits, func(e merge.Edit) bool { return e.Outcome != merge.Taken }) {
		return // The successor is created exactly as it was shipped.
	}
	d.After[slices.Index(d.After, created.Result.Merged)] = result.Desired
	created.input = in
	created.Result = merge.Result{Desired: result.Desired, Merged: result.Desired, Edits: result.Edits}
}

// wouldBeLost reports whether an edit that the successor lacks needs a decision before the old workload is deleted.
// As for any dropped object, labels and annotations do not.
func wouldBeLost(edit merge.Edit) bool {
	return edit.Outcome != merge.Taken && !strings.HasPrefix(edit.Path, "metadata.")
}
