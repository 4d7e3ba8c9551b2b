package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// prune deletes or retains each object of the installation that the release lacks.
func (d *Draft) prune() {
	wanted, shipped := kube.Index(d.in.Release.Objects), d.in.Past.Shipped()
	for id, o := range d.in.Past.Retained {
		switch {
		case wanted[id] != nil || shipped[id] != nil || d.in.Live[id] == nil:
		case d.in.Operation == Uninstall:
			shipped[id] = o
		default:
			d.Retained = append(d.Retained, o)
		}
	}
	own := kube.Definitions(slices.Collect(maps.Values(shipped)))
	for _, id := range slices.SortedFunc(maps.Keys(shipped), kube.ID.Compare) {
		if wanted[id] == nil && d.in.Live[id] == nil && d.base[id] != nil && d.deletedOnPurpose(id) {
			d.Agreed = append(d.Agreed, Mark{Object: id})
		}
		if wanted[id] != nil || !d.mayPrune(id) {
			continue
		}
		c := d.change(shipped[id])
		c.At, c.stage = c.LiveAt, kube.StageOf(shipped[id], own[id.GroupKind()] != nil)
		c.Action = Delete
		if c.Reason = d.reasonToRetain(c, shipped[id]); c.Reason != "" {
			c.Action = Retain
			d.Retained = append(d.Retained, shipped[id])
		}
		d.Changes = append(d.Changes, c)
	}
	if d.in.Operation != Uninstall {
		d.protectEdits()
	}
	slices.SortFunc(d.Retained, func(a, b *kube.Object) int { return kube.IDOf(a).Compare(kube.IDOf(b)) })
}

// mayPrune reports whether a live object is the installation's to delete or retain. An object that another
// installation has taken over is not. If the base was found in the cluster and not applied, its objects have no label
// yet.
func (d *Draft) mayPrune(id kube.ID) bool {
	live := d.in.Live[id]
	switch {
	case live == nil || slices.Contains(d.in.Others, kube.InstallationOf(live)):
		return false
	case d.owns(live):
		return true
	case d.base[id] == nil || d.in.Past.Applied:
		return d.base[id] != nil // reasonToRetain will keep the object, and tell the user why.
	}
	d.foreignOwner(live, d.base[id])
	return true
}

// reasonToRetain returns why an object that the release lacks must stay in the cluster, or "" if it can be deleted.
func (d *Draft) reasonToRetain(c *Change, shipped *kube.Object) string {
	switch {
	case owner.MarkedToKeep(c.Live) || owner.MarkedToKeep(shipped):
		return "it is marked to keep"
	case d.in.Accounts.NeededBy[c.Object] != "":
		return "the installation " + d.in.Accounts.NeededBy[c.Object] + " needs it too"
	case d.in.Helm != nil && !d.owns(c.Live):
		return "it has lost the marks of the Helm release, and may be someone else's now"
	case d.in.Helm != nil && unmarked(shipped) && !c.Object.Type().HoldsData():
		return "it came from crds/, and Helm never deletes what is in that folder"
	case d.in.Past.Applied && !d.owns(c.Live) && !slices.Contains(d.in.Accounts.Inherited, c.Object):
		return "it has lost the label " + kube.InstallationLabel + ", and may be someone else's now"
	case d.in.Operation == Rollback && slices.Contains(d.in.Past.Preexisting, c.Object):
		return "it was there before the installation took it"
	}
	return d.dataAtStake(c)
}

// dataAtStake returns which data the deletion of an object would lose, or "" if none or if the user asked for that.
func (d *Draft) dataAtStake(c *Change) string {
	t, uninstall := c.Object.Type(), d.in.Operation == Uninstall
	switch {
	case uninstall && d.in.DeleteCRDs && (t == kube.CRD || c.stage == kube.StageInstances):
		return ""
	case t.HoldsData():
		return whatGoesWith(c.Live, uninstall)
	case uninstall && c.stage == kube.StageInstances:
		return "it is an instance"
	case d.in.KeepInstances && d.definesKind(c.Object.GroupKind()):
		return "deleting it would delete everything that it owns"
	}
	return ""
}

// whatGoesWith describes the data that would be lost by deleting a CRD, a Namespace or a volume.
func whatGoesWith(live *kube.Object, uninstall bool) string {
	switch t := kube.TypeOf(live); {
	case t == kube.CRD && uninstall && kube.ConversionWebhook(live) != nil:
		return "deleting it would delete every instance; without the operator's webhook they can be read only at the stored version"
	case t == kube.CRD:
		return "deleting it would delete every instance"
	case t == kube.Namespace:
		return "deleting it would delete everything in it"
	}
	return "deleting it would delete its data"
}

// protectEdits makes sure that no deletion loses an edit without the user's decision.
func (d *Draft) protectEdits() {
	renamed := map[kube.ID]bool{}
	for _, r := range d.renames() {
		if c := d.changeOf(r.From, Delete); c != nil {
			renamed[r.From] = true
			d.followRename(c, r.To)
		}
	}
	for _, c := range d.Changes {
		if c.Action == Delete && !renamed[c.Object] {
			d.retainIfEdited(c)
		}
	}
}

// retainIfEdited retains an object that the release drops if someone has edited its content. Such an edit is recorded
// as a conflict, and the object is deleted only if the user gives the edit up.
func (d *Draft) retainIfEdited(c *Change) {
	in := d.inputAgainstBase(c.Object, cmp.Or(d.base[c.Object], c.Shipped()))
	edits := slices.DeleteFunc(merge.Merge(in).Edits, func(e merge.Edit) bool { return strings.HasPrefix(e.Path, "metadata.") })
	if len(edits) == 0 {
		return
	}
	outcome := d.decideObject(c.Object, merge.Edit{
		Outcome: merge.Conflict, Base: present, Live: edited,
		Managers: edits[0].Managers, Parts: merge.Paths(edits), Image: len(kube.Containers(c.Live)) > 0,
	})
	if outcome != merge.Taken {
		c.Action, c.Reason = Retain, "someone has edited it"
		d.Retained = append(d.Retained, c.Shipped())
	}
}
