package plan

import (
	"cmp"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/text"
)

// findings runs the checks that need nothing but the draft.
func (d *Draft) findings() []check.Finding {
	var findings []check.Finding
	for _, edit := range d.edits {
		if edit.Outcome == merge.Conflict {
			findings = append(findings, conflictFinding(edit))
		}
	}
	byName := func(a, b foreignKey) int { return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.name, b.name)) }
	for _, key := range slices.SortedFunc(maps.Keys(d.foreign), byName) {
		other := owner.Owner{Tool: key.tool, Name: key.name}
		findings = append(findings, check.ManagedBy(other, d.foreign[key], d.in.Adopt))
	}
	return slices.Concat(
		findings, d.pruneFindings(), d.podSecurity(), d.wrongSources(), d.unverifiedSource(), d.emptyFiles(),
		d.ignoredContent(), d.Mismatches(),
	)
}

// editedParts is how many edited fields a finding names when the release drops the value or object around them.
const editedParts = 10

func conflictFinding(edit Edit) check.Finding {
	f := check.Finding{
		ID: check.NewID(check.Conflict, edit.ID), Check: check.Conflict, Severity: check.Block, Final: true,
		Path: edit.Path, Count: 1, Objects: []kube.ID{edit.Object},
		Message: "someone edited this field, and the release changes it too",
		Fix:     "--keep keeps the edit, and --take takes the release's value",
	}
	switch {
	case edit.disputed && edit.Path == "":
		f.Message = "this object is missing: someone deleted it, or the release in the cluster does not have it"
		f.Fix = "--keep leaves it deleted, and --take creates it"
	case edit.disputed:
		f.Message = "this field differs from the release last recorded: it is an edit, or another release's value"
	case edit.carried && edit.Path == pausedPath:
		f.Message = "someone paused the Deployment that this one replaces, and a new one that is paused starts no pods"
		f.Fix = "--take starts the new Deployment, and --keep creates it paused"
	case edit.Doubtful:
		f.Message = "someone may have edited this field, and without a base it is unknown what the release changes"
		f.Fix = "pass the installed release as --base; or else " + f.Fix
	case edit.Path == "" && edit.Live == nil:
		f.Message = "someone deleted this object, and the release changes it"
		f.Fix = "--keep leaves it deleted, and --take creates it"
	case edit.Base == nil && edit.Live == nil:
		f.Message = "someone removed permissions from this role, and this new rule grants them again"
		f.Fix = "--keep leaves the whole rule out, and --take adds it"
	case edit.Path != "" && edit.Parts != nil:
		f.Message = "someone edited this value, and the release drops it"
	case edit.Path == "":
		f.Message = "someone edited this object, and the release drops it"
		f.Fix = "--keep retains it, and --take deletes it"
	}
	for _, path := range text.Shorten(edit.Parts, editedParts) {
		f.Details = append(f.Details, "edited: "+path)
	}
	if edit.Image {
		f.Message += "; keeping it keeps the old image running"
	}
	return f
}

// podSecurity checks a workload against its namespace's pod security level, if the plan changes either of them.
func (d *Draft) podSecurity() []check.Finding {
	after, touched := kube.Index(d.After), map[kube.ID]bool{}
	for _, c := range d.Changes {
		touched[c.Object] = c.Action == Create || len(c.Result.Diffs) > 0
	}
	var findings []check.Finding
	for _, o := range d.After {
		id := kube.NamespaceID(o.GetNamespace())
		if namespace := cmp.Or(after[id], d.in.Live[id]); namespace != nil && (touched[id] || touched[kube.IDOf(o)]) {
			findings = append(findings, check.PodSecurity(o, namespace.GetLabels(), d.in.APIs.Kubernetes)...)
		}
	}
	return findings
}
