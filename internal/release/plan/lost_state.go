package plan

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// lostObjects reports recorded objects that are all missing, as when only the revisions were restored. The finding
// blocks if one of the objects is known to have had edits, because the object would be created without them.
func (d *Draft) lostObjects() []check.Finding {
	if !d.in.Past.Applied || len(d.in.Past.Attempts) > 0 {
		return nil
	}
	f := check.Finding{
		ID: check.NewID(check.StateMismatch, "objects"), Check: check.StateMismatch, Severity: check.Warn,
		Message: "these objects are on record but not in the cluster; they would be created as shipped, without any edits",
		Fix:     "if you have a backup of them, restore it first",
	}
	var missing []kube.ID
	for _, c := range d.Changes {
		if c.Action != Create || d.base[c.Object] == nil || kube.IsSigned(c.Shipped()) || d.deletedOnPurpose(c.Object) {
			continue
		}
		missing = append(missing, c.Object)
		for _, field := range pathsIn(d.in.Past.KnownEdits, c.Object) {
			if !strings.HasPrefix(field, "metadata.") {
				f.Severity, f.Details = check.Block, append(f.Details, "was edited: "+Mark{c.Object, field}.String())
			}
		}
	}
	if missing == nil {
		return nil
	}
	return []check.Finding{f.About(missing...)}
}

// forgotten returns the release's objects that have opgrade's label although the installation has no revisions.
func (d *Draft) forgotten() []kube.ID {
	past := d.in.Past
	if past.Recorded && !past.Partial || len(past.Attempts) > 0 || d.fresh || d.in.Helm != nil {
		return nil
	}
	var labelled []kube.ID
	for _, o := range d.in.Release.Objects {
		// An uninstall leaves CRDs, instances, Namespaces and volumes behind, so their labels prove nothing.
		id := kube.IDOf(o)
		if d.unrecorded(d.in.Live[id]) && !id.Type().HoldsData() && d.newCRDs[id.GroupKind()] == nil {
			labelled = append(labelled, id)
		}
	}
	// An uninstall also leaves what is marked to keep. A workload, however, shows that the operator is still there.
	provesInstallation := func(id kube.ID) bool { return id.Type().RunsContinuously() || !owner.MarkedToKeep(d.in.Live[id]) }
	if !slices.ContainsFunc(labelled, provesInstallation) {
		return nil
	}
	return labelled
}

// lostRevisions reports the forgotten objects. It blocks if the plan has no base and makes a change that nobody
// has decided, because that change might undo an edit.
func (d *Draft) lostRevisions() []check.Finding {
	if d.mismatch.forgotten == nil {
		return nil
	}
	f := check.Finding{
		ID: check.NewID(check.StateMismatch, "revisions"), Check: check.StateMismatch, Severity: check.Warn,
		Message: "opgrade applied these objects, but their revisions are gone, and with them the record of what was edited",
		Fix:     "check --state-namespace, restore the revisions, or pass the installed release as --base",
	}.About(d.mismatch.forgotten...)
	past := d.in.Past
	if (past.Base == nil || past.Partial || past.Guessed) && slices.ContainsFunc(d.Changes, d.mayUndoEdit) {
		f.Severity = check.Block
		f.Fix += "; or accept this if none of the plan's changes undoes an edit"
	}
	return []check.Finding{f}
}

// unknownObjects blocks changes to labelled objects that are in none of the installation's revisions. Such objects
// remain from before the revisions were lost, or a restore has brought them back.
func (d *Draft) unknownObjects() []check.Finding {
	if !d.in.Past.Recorded || d.mismatch.forgotten != nil {
		return nil
	}
	var objects []kube.ID
	for _, c := range d.Changes {
		ours := c.Live != nil && d.owns(c.Live)
		if ours && c.writes() && slices.Contains(d.guessed, c.Object) && d.mayUndoEdit(c) {
			objects = append(objects, c.Object)
		}
	}
	if objects == nil {
		return nil
	}
	return []check.Finding{check.Finding{
		ID: check.NewID(check.StateMismatch, "revisions"), Check: check.StateMismatch, Severity: check.Block,
		Message: "opgrade applied these objects, but no revision has them, so it is unknown what was edited in them",
		Fix:     "accept this if none of the plan's changes to them undoes an edit",
	}.About(objects...)}
}

// unrecorded reports whether a live object has the label of this installation, or of one that has no revisions.
func (d *Draft) unrecorded(live *kube.Object) bool {
	return live != nil && kube.InstallationOf(live) != "" && !slices.Contains(d.in.Others, kube.InstallationOf(live))
}

// mayUndoEdit reports whether a change that was planned without a base does more than move to a new version and
// carry out the user's decisions. Even an addition counts, since someone may have removed that field or object.
func (d *Draft) mayUndoEdit(c *Change) bool {
	if c.Object.Type().HoldsData() || kube.IsSigned(c.Shipped()) {
		return false
	}
	return c.Action == Create || slices.ContainsFunc(c.Result.Diffs, func(diff merge.Diff) bool {
		decided := slices.ContainsFunc(c.Result.Edits, func(e merge.Edit) bool {
			return e.Outcome == merge.Taken && strings.HasPrefix(diff.Path, e.Path)
		})
		return !decided && !d.movesVersion(diff)
	})
}

// movesVersion reports whether a diff changes an image or a version label, or does nothing but replace the running
// version with the new one, as in the label helm.sh/chart.
func (d *Draft) movesVersion(diff merge.Diff) bool {
	if strings.HasSuffix(diff.Path, ".image") || strings.HasSuffix(diff.Path, versionLabelPath) {
		return true
	}
	running, next := strings.TrimPrefix(d.Version(), "v"), strings.TrimPrefix(d.in.Release.Version, "v")
	from, isText := diff.From.(string)
	// A version without a dot, such as 1, also occurs in values that have nothing to do with it.
	return isText && strings.Contains(running, ".") && diff.To == strings.ReplaceAll(from, running, next)
}
