package plan

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// wrongSources warns if the release, or the base that the user gave, does not seem to belong to this installation.
func (d *Draft) wrongSources() []check.Finding {
	if d.in.Operation != Upgrade || d.in.Past.Base == nil {
		return nil
	}
	var findings []check.Finding
	warn := func(about string, objects []kube.ID, message, fix string) {
		if len(objects) > 0 {
			findings = append(findings, check.Finding{
				ID: check.NewID(check.WrongSource, about), Check: check.WrongSource, Severity: check.Warn,
				Count: len(objects), Objects: objects, Message: message, Fix: fix,
			})
		}
	}
	warn("release", d.operatorLeftOut(), "the release has nothing in place of the operator, which is deleted",
		"a source is the whole release: pass all of its files, and check NAME")
	if !d.in.Past.Recorded {
		warn("base", d.baseAbsent(), "no workload of the base is on the cluster, so this may start a second operator",
			"check --base, and -n if the files name no namespace")
		warn("base-image", d.baseNotInstalled(),
			"the installer wrote another image than the base's, so the base may not be what is installed",
			"pass the release that is installed now as --base, and a mirror with --registry")
	}
	return findings
}

// operatorLeftOut returns the workloads that the plan deletes, if the release seems to be the wrong one. That is so if
// the release has no workload at all, or shares no object with an installation that has CRDs.
func (d *Draft) operatorLeftOut() []kube.ID {
	runs, related := false, false
	for _, o := range d.in.Release.Objects {
		id := kube.IDOf(o)
		runs = runs || len(kube.PodTemplates(o)) > 0
		related = related || d.base[id] != nil && id.Type() != kube.Namespace
	}
	if runs && (related || len(kube.Definitions(d.in.Past.Base.Objects)) == 0) {
		return nil
	}
	var ids []kube.ID
	for _, c := range d.deletions(kube.StageWorkloads) {
		if c.Object.Type().RunsContinuously() {
			ids = append(ids, c.Object)
		}
	}
	return ids
}

// baseAbsent returns the base's workloads if none of them exists.
func (d *Draft) baseAbsent() []kube.ID {
	var ids []kube.ID
	for _, o := range d.in.Past.Base.Objects {
		if id := kube.IDOf(o); id.Type().RunsContinuously() {
			if d.in.Live[id] != nil {
				return nil
			}
			ids = append(ids, id)
		}
	}
	return ids
}

// baseNotInstalled returns the objects in which the installing tool itself set an image that differs from the base's.
func (d *Draft) baseNotInstalled() []kube.ID {
	var ids []kube.ID
	for _, edit := range d.edits {
		if edit.Image && edit.installed && edit.Outcome != merge.Taken && !slices.Contains(d.in.Keep, edit.ID) {
			ids = append(ids, edit.Object)
		}
	}
	return slices.Compact(ids)
}

// unverifiedSource reports downloads that may have been cut off. What is left of such a file usually parses, so the
// finding blocks if the plan deletes an object or removes a field.
func (d *Draft) unverifiedSource() []check.Finding {
	if len(d.in.Release.Unverified) == 0 {
		return nil
	}
	f := check.Finding{
		ID: check.NewID(check.WrongSource, "download"), Check: check.WrongSource, Severity: check.Warn,
		Message: "the server gave no length for " + strings.Join(d.in.Release.Unverified, ", ") +
			", so the download may have been cut off",
		Fix: "pin the whole file with #sha256=",
	}
	var removed []kube.ID
	for _, c := range d.Changes {
		if c.Action == Delete ||
			slices.ContainsFunc(c.Result.Diffs, func(diff merge.Diff) bool { return diff.To == nil }) {
			removed = append(removed, c.Object)
		}
	}
	if removed != nil {
		f.Severity, f.Message = check.Block, f.Message+", and the plan removes what it lacks"
	}
	return []check.Finding{f.About(removed...)}
}

// emptyFiles blocks the deletion of objects if the source has a file with no content, because the objects may have been
// in that file until a command that should have written it failed.
func (d *Draft) emptyFiles() []check.Finding {
	var pruned []kube.ID
	for _, c := range d.Changes {
		if c.Action == Delete {
			pruned = append(pruned, c.Object)
		}
	}
	if len(d.in.Release.EmptyFiles) == 0 || pruned == nil {
		return nil
	}
	return []check.Finding{check.Finding{
		ID: check.NewID(check.WrongSource, "empty-file"), Check: check.WrongSource, Severity: check.Block,
		Message: "the plan deletes objects that may belong in an empty file: " + strings.Join(d.in.Release.EmptyFiles, ", "),
		Fix:     "generate the file again, or delete it if it should have no objects",
	}.About(pruned...)}
}
