package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// mismatch describes how the cluster disagrees with the recorded base, apart from edits.
type mismatch struct {
	// otherRelease lists the objects that hold values of another release than the base.
	otherRelease []kube.ID
	// restored lists the objects that were created from a copy, and that differ from the base in ways that no revision
	// has recorded.
	restored []kube.ID
	// evidence lists the fields that prove the mismatch.
	evidence []Mark
	// deployers are the field managers that changed an object's version label together with its image.
	deployers []string
	// unexplained lists the fields that opgrade's field manager owns, but whose live value is in no revision. An
	// admission webhook that was added after the last apply may have changed them. The list is empty if the cluster is
	// known to run another release, which would explain the values.
	unexplained []Mark
	// undone lists the recorded edits of fields that have their shipped value again.
	undone []Mark
	// forgotten lists the objects that opgrade applied, but whose revisions are gone.
	forgotten []kube.ID
	// running is the operator's version, if that is known to differ from the base's.
	running string
}

// compareWithBase finds out whether the cluster still runs the base. It ignores the new release, so that an upgrade, a
// rollback and the status all get the same answer.
func (d *Draft) compareWithBase() mismatch {
	m := mismatch{forgotten: d.forgotten()}
	if !d.in.Past.Applied || d.in.Operation == Uninstall {
		return m
	}
	var shipped, live []*kube.Object
	for _, o := range d.in.Past.Base.Objects {
		found := d.in.Live[kube.IDOf(o)]
		if found != nil && !slices.Contains(d.in.Others, kube.InstallationOf(found)) && !d.sharesNamespace(found) {
			shipped, live = append(shipped, o), append(live, found)
		}
	}
	m.running = kube.OtherVersion(live, shipped)
	for _, o := range shipped {
		d.compareObject(&m, o, kube.OperatorTag(live))
	}
	if len(m.otherRelease) > 0 {
		m.unexplained = nil // The other release explains them.
	} else {
		// People take their own edits back all the time, but nobody returns to a shipped password on purpose.
		m.undone = slices.DeleteFunc(m.undone, func(mark Mark) bool {
			return mark.Object.Type() != kube.Secret || !strings.HasPrefix(mark.Path, "data")
		})
	}
	return m
}

// compareObject adds to m how one object of the base differs from its live form.
func (d *Draft) compareObject(m *mismatch, base *kube.Object, operatorTag string) {
	id := kube.IDOf(base)
	edits := d.editsAgainst(base)
	for _, field := range pathsIn(d.in.Past.KnownEdits, id) {
		stands := slices.ContainsFunc(edits, func(e merge.Edit) bool {
			return strings.HasPrefix(e.Path, field) || strings.HasPrefix(field, e.Path)
		})
		if !stands && id.Type() != kube.CRD && len(d.in.Past.Attempts) == 0 {
			m.undone = append(m.undone, Mark{id, field})
		}
	}
	edits = slices.DeleteFunc(edits, func(e merge.Edit) bool { return d.onRecord(id, e) })
	redeployed := slices.ContainsFunc(edits, changesVersionLabel) && slices.ContainsFunc(edits, changesImage)
	var evidence []Mark
	for _, e := range edits {
		switch {
		case redeployed && (changesVersionLabel(e) || changesImage(e)):
			evidence, m.deployers = append(evidence, Mark{id, e.Path}), append(m.deployers, e.Managers...)
		case d.showsOtherRelease(id, e, operatorTag):
			evidence = append(evidence, Mark{id, e.Path})
		case e.Origin == merge.Applied && d.knowsLiveValues():
			m.unexplained = append(m.unexplained, Mark{id, e.Path})
		}
	}
	restored := func(e merge.Edit) bool { return e.Origin == merge.Restored && !addsMetadata(e) }
	if evidence != nil {
		m.otherRelease, m.evidence = append(m.otherRelease, id), append(m.evidence, evidence...)
	} else if slices.ContainsFunc(edits, restored) {
		m.restored = append(m.restored, id)
	}
}

// editsAgainst returns every difference between an object of the base and its live form. The differences include
// what admission changed as opgrade wrote the object.
func (d *Draft) editsAgainst(base *kube.Object) []merge.Edit {
	id := kube.IDOf(base)
	if id.Type() == kube.CRD || d.in.Live[id] == nil {
		return nil
	}
	in := d.inputAgainstBase(id, base)
	in.Recorded = false
	return merge.Merge(in).Edits
}

// knowsLiveValues reports whether Past.Admitted describes the objects as opgrade last left them.
func (d *Draft) knowsLiveValues() bool {
	return d.in.Past.Admitted != nil && len(d.in.Past.Attempts) == 0
}

// onRecord reports whether the revisions account for a difference from the base, as an edit or as admission's work.
func (d *Draft) onRecord(id kube.ID, e merge.Edit) bool {
	sameValue := func() bool { return slices.Contains(d.in.Past.Admitted, fingerprint(id, e)) }
	switch {
	case e.Known && namesRelease(e) && d.knowsLiveValues():
		return sameValue() // A recorded hotfix must not hide an older image that a restore has put in its place.
	case e.Known:
		return true
	}
	mirrored := e.Image && !e.Retagged
	return e.Origin == merge.Applied && (mirrored || sameValue())
}

// showsOtherRelease reports whether a difference that is not on record is better explained by another release than
// by an edit.
func (d *Draft) showsOtherRelease(id kube.ID, e merge.Edit, operatorTag string) bool {
	switch {
	case d.in.Past.Mismatched && inDispute(id, e):
		return true
	case e.Origin == merge.Applied:
		return namesRelease(e)
	case !e.Retagged || !id.Type().RunsContinuously() || !strings.HasSuffix(e.Path, ".image"):
		return false
	case e.Origin == merge.Restored:
		return true
	}
	// People pin a sidecar by hand for many reasons, so only the operator's own image counts if a person set it.
	image := fmt.Sprint(e.Live)
	if e.Origin == merge.Edited && kube.ImageTag(image) != operatorTag {
		return false
	}
	return lowersTag(e) || slices.ContainsFunc(d.in.Past.Images, func(recorded string) bool {
		return path.Base(recorded) == path.Base(image) // The registry may be a mirror.
	})
}

// versionLabelPath is how the path of a version label ends, in an object's metadata or in its pod template.
const versionLabelPath = `labels["app.kubernetes.io/version"]`

func changesVersionLabel(e merge.Edit) bool {
	return strings.HasSuffix(e.Path, versionLabelPath) && e.Base != nil && e.Live != nil
}

// changesImage reports whether the live object has another image than the base, other than by opgrade's own write
// through a mirror.
func changesImage(e merge.Edit) bool { return e.Retagged || e.Image && e.Origin != merge.Applied }

// namesRelease reports whether an edit changes one of the values that say which release runs.
func namesRelease(e merge.Edit) bool { return e.Retagged || changesVersionLabel(e) }

// lowersTag reports whether the live image has a lower version than the base's. Suffixes are ignored: semantic
// versioning puts 1.2.0-hotfix1 and 1.2.0-fips before 1.2.0, but neither is an older release.
func lowersTag(e merge.Edit) bool {
	version := func(image any) string {
		numbers, _, _ := strings.Cut(kube.ImageTag(fmt.Sprint(image)), "-")
		return numbers
	}
	return kube.Lower(version(e.Live), version(e.Base))
}

// inDispute reports whether a difference that is not on record could be another release's as well as an edit.
func inDispute(id kube.ID, e merge.Edit) bool {
	switch {
	case addsMetadata(e), rotatesSecret(id, e):
		return false
	case e.Live == nil, e.Origin != merge.Edited:
		return true
	}
	return e.Retagged && lowersTag(e)
}

// rotatesSecret reports whether someone other than opgrade has set a value of a Secret. That always counts as an edit,
// so that `--on-conflict take` does not undo a rotation.
func rotatesSecret(id kube.ID, e merge.Edit) bool {
	return id.Type() == kube.Secret && strings.HasPrefix(e.Path, "data") && e.Live != nil && e.Origin != merge.Applied
}

// addsMetadata reports whether an edit only adds a label or annotation, as restore and deploy tools do.
func addsMetadata(e merge.Edit) bool {
	return e.Base == nil && strings.HasPrefix(e.Path, "metadata.")
}

// disputes reports whether an edit needs a decision even if the release leaves its field alone.
func (d *Draft) disputes(id kube.ID, e merge.Edit) bool {
	switch {
	case !d.Mismatched():
		return false
	case slices.Contains(d.mismatch.evidence, Mark{id, e.Path}):
		return true
	case e.Known, addsMetadata(e), rotatesSecret(id, e):
		return false
	}
	deployed := func(manager string) bool { return slices.Contains(d.mismatch.deployers, manager) }
	return inDispute(id, e) || slices.ContainsFunc(e.Managers, deployed)
}

// protectedPaths returns the paths in an object at which a value that opgrade holds must be treated as an edit. The
// merge would otherwise take the value for admission's work, and send the release's in its place.
func (d *Draft) protectedPaths(id kube.ID) []string {
	return append(pathsIn(d.in.Past.KnownEdits, id), pathsIn(d.mismatch.unexplained, id)...)
}

// Mismatched reports whether the cluster holds another release than the recorded base.
func (d *Draft) Mismatched() bool { return len(d.mismatch.otherRelease) > 0 }

// Running returns the version of the operator in the cluster, or "" unless it is known to differ from the base's.
func (d *Draft) Running() string { return d.mismatch.running }

// Admitted returns a fingerprint of each value that opgrade holds but the base does not have. Right after the base
// was applied, those are the values that admission changed. The recorded edits of images and version labels are
// included, so that a later change to those is noticed. The result is never nil.
func Admitted(in Input) []string {
	d, admitted := newDraft(in), []string{}
	for _, o := range in.Past.Base.Objects {
		for _, e := range d.editsAgainst(o) {
			if e.Known && namesRelease(e) || !e.Known && e.Origin == merge.Applied {
				admitted = append(admitted, fingerprint(kube.IDOf(o), e))
			}
		}
	}
	return admitted
}

// fingerprint returns a hash of a live value and its path. For a Secret the hash covers only the path, because a weak
// value could be recovered from its hash.
func fingerprint(id kube.ID, e merge.Edit) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{id, e.Path, shown(id, e.Path, e.Live)}) // The value came from JSON.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Mismatches returns the findings that say how the cluster and the revisions disagree.
func (d *Draft) Mismatches() []check.Finding {
	var findings []check.Finding
	warn := func(about string, objects []kube.ID, message, fix string) {
		if len(objects) > 0 {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.StateMismatch, about), Check: check.StateMismatch, Severity: check.Warn,
				Message: message, Fix: fix,
			}.About(objects...))
		}
	}
	held := "the cluster holds values of another release than the one last recorded"
	if running := d.Running(); running != "" {
		held = fmt.Sprintf("the cluster runs %s, but the release last recorded is %s", running, d.in.Past.Base.Version)
	}
	warn("release", d.mismatch.otherRelease, held+", as after a restore from backup or a deployment by another tool",
		"apply the release that should run, and decide each conflict with --keep or --take")
	warn("restored", d.mismatch.restored,
		"these objects were created again from a copy, so what counts as an edit in them may be an older release's value",
		"review the edits, and give up with --take those that nobody made")
	var unexplained []kube.ID
	for _, mark := range d.mismatch.unexplained {
		unexplained = append(unexplained, mark.Object)
	}
	warn("values", slices.Compact(unexplained),
		"opgrade holds values in these objects that no revision has, as after a restore or a new admission webhook",
		"they are kept as edits; review them, and give up with --take those that nobody made")
	warn("stray", d.in.Strays,
		"these belong to another release of this installation, so a second operator may be running",
		"delete them if a restore or another tool brought them back, or apply the release that has them")
	return slices.Concat(findings, d.undoneEdits(), d.lostRevisions(), d.unknownObjects(), d.lostObjects())
}

// undoneEdits warns of recorded edits that the objects no longer have.
func (d *Draft) undoneEdits() []check.Finding {
	if len(d.mismatch.undone) == 0 {
		return nil
	}
	f := check.Finding{
		ID: check.NewID(check.StateMismatch, "edits"), Check: check.StateMismatch, Severity: check.Warn,
		Message: "these objects have lost edits that the last revision recorded, as after a restore of an older backup",
		Fix:     "make the edits again if you still want them; the next revision forgets them",
	}
	var objects []kube.ID
	for _, mark := range d.mismatch.undone {
		objects, f.Details = append(objects, mark.Object), append(f.Details, "was edited: "+mark.String())
	}
	return []check.Finding{f.About(slices.Compact(objects)...)}
}

// returnedOwner finds a tool that has marked an object as its own again since the installation adopted it. Field
// managers are ignored here, because a former owner's entries remain after an adoption. OLM is ignored too, because it
// labels the CRDs and service accounts that any of its operators uses.
func (d *Draft) returnedOwner(live, shipped *kube.Object) (owner.Owner, bool) {
	other, ok := owner.Of(live, shipped, nil)
	if before := d.base[kube.IDOf(live)]; ok && before != nil {
		other, ok = owner.Of(live, before, nil)
	}
	return other, ok && len(other.Marks) > 0 && other.Tool != owner.OLM
}

// ForeignOwners returns a finding for each other tool or installation that manages some of the objects.
func (d *Draft) ForeignOwners() []check.Finding {
	return slices.DeleteFunc(d.findings(), func(f check.Finding) bool { return f.Check != check.ForeignOwner })
}
