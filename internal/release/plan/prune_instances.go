package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// prunedPrefix starts the ID of each finding about pruned custom resources.
const prunedPrefix = string(check.DataLoss) + ":pruned:"

// PrunedCustomResources returns the deletions of the custom resources that the release no longer ships. It returns
// none for an uninstall, where the user has asked for the deletions.
func (d *Draft) PrunedCustomResources() []*Change {
	return d.where(func(c *Change) bool {
		return c.Action == Delete && d.in.Operation != Uninstall && !kube.BuiltIn(c.Object.Group)
	})
}

// definesKind reports whether the new release or any recorded one has a CRD for the kind.
func (d *Draft) definesKind(kind schema.GroupKind) bool {
	past := slices.AppendSeq(slices.Collect(maps.Values(d.in.Past.Shipped())), maps.Values(d.in.Past.Retained))
	return d.newCRDs[kind] != nil || kube.Definitions(past)[kind] != nil
}

// pruneFindings returns a finding for each kind of custom resource that is pruned. Pruning an instance of the
// operator's own CRDs blocks, because the instance stands for something that the operator runs, such as a database.
func (d *Draft) pruneFindings() []check.Finding {
	byKind := map[schema.GroupKind][]kube.ID{}
	for _, c := range d.PrunedCustomResources() {
		byKind[c.Object.GroupKind()] = append(byKind[c.Object.GroupKind()], c.Object)
	}
	var findings []check.Finding
	for kind, ids := range byKind {
		what := fmt.Sprintf("%d %s instances, so they are deleted with everything that they own", len(ids), kind.Kind)
		if len(ids) == 1 {
			what = fmt.Sprintf("1 %s instance, so it is deleted with everything that it owns", kind.Kind)
		}
		f := check.Finding{
			ID: prunedPrefix + kind.String(), Check: check.DataLoss, Severity: check.Warn,
			Message: "the release no longer ships " + what,
			Fix:     "to keep an instance, leave it in the release or annotate it with " + kube.KeepAnnotation + "=true",
		}
		if d.definesKind(kind) {
			f.Severity = check.Block
		}
		slices.SortFunc(ids, kube.ID.Compare)
		findings = append(findings, f.About(ids...))
	}
	slices.SortFunc(findings, func(a, b check.Finding) int { return cmp.Compare(a.ID, b.ID) })
	return findings
}

// isPruneFinding reports whether a finding is about pruned custom resources. The plan's changes list those too.
func isPruneFinding(f check.Finding) bool { return strings.HasPrefix(f.ID, prunedPrefix) }
