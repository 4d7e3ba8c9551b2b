package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// Action is what happens to an object.
type Action string

// These are the actions. Retain leaves an object in the cluster that the plan would otherwise write or delete.
const (
	Create   Action = "create"
	Update   Action = "update"
	Recreate Action = "recreate"
	Delete   Action = "delete"
	Retain   Action = "retain"
)

// Change is what happens to one object.
type Change struct {
	Action Action  `json:"action"`
	Object kube.ID `json:"object"`
	Fields []Field `json:"fields,omitempty"`
	// Schema lists a CRD's schema changes, in place of the schema itself.
	Schema []string `json:"schema,omitempty"`
	// Permissions says what a change to a role's rules allows and forbids.
	Permissions *Permissions `json:"permissions,omitempty"`
	// Reason says why an object is recreated or retained.
	Reason string `json:"reason,omitempty"`
	// Replaces is set on the create of a renamed workload, and names the workload that the plan deletes in its place.
	// Fields then lists the differences between the two, apart from the name.
	Replaces *kube.ID `json:"replaces,omitempty"`
	// ReplacedBy is set on the delete of a renamed workload, and names the create whose Replaces refers back to it.
	ReplacedBy *kube.ID `json:"replacedBy,omitempty"`

	// At is where the object is written.
	At kube.Address `json:"-"`
	// LiveAt is where Live was read. It differs from At if the release brings a new API version.
	LiveAt kube.Address `json:"-"`
	// Live is the object that the change was planned on, or nil.
	Live *kube.Object `json:"-"`
	// Result holds what to send. For a create, only Desired, Merged and the Edits carried by a rename are set.
	Result merge.Result `json:"-"`
	// NewSchema reports that the plan creates or changes the object's CRD before it writes the object.
	NewSchema bool `json:"-"`
	// Shared reports that the object is a Namespace or service account that continues to belong to another installation.
	Shared bool `json:"-"`

	// partOfOLM reports that the release is OLM itself.
	partOfOLM bool
	// immutable lists the immutable fields that make a recreate necessary.
	immutable []string
	// renameDiffs are the differences from the workload that Replaces names. They are shown, but are not in the digest.
	renameDiffs []merge.Diff
	input       merge.Input
	stage       kube.Stage
}

// Field is one field that changes. From or To is left out where the field is absent.
type Field struct {
	Path string `json:"path"`
	From any    `json:"from,omitempty"`
	To   any    `json:"to,omitempty"`
}

// Shipped returns the object as the release has it, without anyone's edits.
func (c *Change) Shipped() *kube.Object { return c.input.New }

// Body returns the object to send.
func (c *Change) Body() *kube.Object {
	if c.Action == Recreate {
		return c.Result.Replacement()
	}
	return c.Result.Desired
}

// Without returns the change as it would be if the edits at these paths were given up.
func (c *Change) Without(paths []string) *Change {
	other := *c
	other.input.Decide = func(edit merge.Edit) merge.Outcome {
		if slices.Contains(paths, edit.Path) {
			return merge.Taken
		}
		return c.input.Decide(edit)
	}
	other.Result = merge.Merge(other.input)
	return &other
}

// Rebase returns the change for an object that someone has written since the plan was made. A write such as a status
// update is harmless. Rebase fails if the change would now do anything that the plan did not show.
func (c *Change) Rebase(fresh *kube.Object) (*Change, error) {
	if fresh == nil || fresh.GetUID() != c.Live.GetUID() {
		return nil, c.Overtaken("was deleted")
	}
	rebased := *c
	rebased.Live = fresh
	if c.Action == Delete {
		if other := c.newOwner(c.Live, fresh); other != "" {
			return nil, c.Overtaken("was taken over by " + other)
		}
		if owner.MarkedToKeep(fresh) || kube.InstallationOf(fresh) != kube.InstallationOf(c.Live) || !reflect.DeepEqual(content(fresh), content(c.Live)) {
			return nil, c.Overtaken("was changed")
		}
		return &rebased, nil
	}
	if c.Shared || c.mustShare(fresh) {
		if rebased.share(fresh); !c.Result.Covers(rebased.Result.Diffs) {
			return nil, c.Overtaken("was changed")
		}
		return &rebased, nil
	}
	if other := c.newOwner(c.Live, fresh); other != "" {
		return nil, c.Overtaken("was taken over by " + other)
	}
	if other := kube.InstallationOf(fresh); other != kube.InstallationOf(c.Live) && other != c.input.Installation {
		return nil, c.Overtaken("was given another owner")
	}
	rebased.input.Live = fresh
	rebased.Result = merge.Merge(rebased.input)
	if !c.Result.Covers(rebased.Result.Diffs) || slices.ContainsFunc(rebased.Result.Edits, c.isNewEdit) {
		return nil, c.Overtaken("was changed")
	}
	return &rebased, nil
}

// Onto returns the change for a CRD that an earlier step of the same plan has already written. It fails if someone
// else has made a conflicting edit in the meantime.
func (c *Change) Onto(fresh *kube.Object) (*Change, error) {
	if fresh == nil || fresh.GetUID() != c.Live.GetUID() {
		return nil, c.Overtaken("was deleted")
	}
	next := *c
	next.Live, next.input.Live, next.input.OwnerMarks = fresh, fresh, nil
	next.Result = merge.Merge(next.input)
	undecided := func(edit merge.Edit) bool { return edit.Outcome == merge.Conflict && c.isNewEdit(edit) }
	if kube.InstallationOf(fresh) != c.input.Installation || slices.ContainsFunc(next.Result.Edits, undecided) {
		return nil, c.Overtaken("was changed")
	}
	return &next, nil
}

// isNewEdit reports whether an edit was made after the plan. New labels and annotations do not count, because
// controllers add them all the time and the merge keeps them.
func (c *Change) isNewEdit(edit merge.Edit) bool {
	if edit.Outcome == merge.Kept && strings.HasPrefix(edit.Path, "metadata.") {
		return false
	}
	return !slices.ContainsFunc(c.Result.Edits, func(planned merge.Edit) bool {
		return planned.Path == edit.Path && reflect.DeepEqual(planned.Live, edit.Live)
	})
}

// Overtaken returns the error for an object that someone else has written since the plan was made.
func (c *Change) Overtaken(how string) error {
	return fmt.Errorf("%s %s after the plan was made, and is left as it is; run the command again to plan anew", c.Object, how)
}

// content returns an object in normal form without its metadata.
func content(o *kube.Object) map[string]any {
	o = o.DeepCopy()
	kube.Normalize(o)
	delete(o.Object, "metadata")
	return o.Object
}
