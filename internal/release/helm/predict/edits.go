package predict

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

func normalised(o *kube.Object) *kube.Object {
	o = o.DeepCopy()
	kube.Normalize(o)
	return o
}

// editFindings reports the edits that do not survive in result, which is the object after Helm's write. If the server
// has not answered, it also reports the conflicts and the immutable fields that can be seen without the server.
func (w objectWrite) editFindings(result *kube.Object, answered bool) []check.Finding {
	if w.base == nil {
		return nil
	}
	asSent := func(o *kube.Object) *kube.Object { return normalised(w.Release.WithHelmMarks(o)) }
	in := merge.Input{Base: asSent(w.base), Live: w.current, New: normalised(w.next), ScalingIsEdit: true}
	for _, attempt := range w.Past.Attempts {
		if o := attempt[w.at.ID]; o != nil {
			in.Attempts = append(in.Attempts, asSent(o))
		}
	}
	for _, definition := range slices.Concat(w.Templates, w.CRDs) {
		if live := w.live[kube.IDOf(definition)]; live != nil && kube.IsCRD(live) &&
			kube.DefinedKind(live) == w.at.GroupKind() {
			in.Definitions = append(in.Definitions, live)
		}
	}
	merged := merge.Merge(in)
	if fields := plan.ImmutableFields(w.current, merged); !answered && len(fields) > 0 {
		return []check.Finding{rejected(w.at.ID, strings.Join(fields, ", ")+": field is immutable")}
	}
	if len(merged.Edits) == 0 {
		return nil
	}
	written := merge.Merge(merge.Input{
		Base: normalised(w.current), Live: w.current, New: normalised(result), Definitions: in.Definitions,
		ScalingIsEdit: true,
	})
	lost := slices.DeleteFunc(merged.Edits, func(e merge.Edit) bool { return !written.Changes(e.Path) })
	return w.describeLost(lost, !answered && w.AppliesServerSide())
}

// describeLost reports the edits that Helm overwrites. If byManagers is true, the field managers decide what a
// server-side apply does to each.
func (w objectWrite) describeLost(lost []merge.Edit, byManagers bool) []check.Finding {
	var conflicts, reverted []string
	for _, edit := range lost {
		others := slices.DeleteFunc(slices.Clone(edit.Managers), func(m string) bool { return m == owner.HelmManager })
		field := edit.Path
		if len(others) > 0 {
			field = fmt.Sprintf("%s, set by %s", edit.Path, strings.Join(others, ", "))
		}
		switch foreign := byManagers && len(others) > 0 && edit.Live != nil; {
		case foreign && edit.Base != nil && edit.New == nil: // Helm stops sending the field, and the other manager keeps it.
		case foreign && !w.ForceConflicts && (edit.New != nil || kube.BuiltIn(w.at.Group)):
			conflicts = append(conflicts, field)
		default:
			reverted = append(reverted, field)
		}
	}
	switch {
	case len(conflicts) > 0:
		return []check.Finding{conflict(w.at.ID, conflicts)}
	case len(reverted) > 0:
		return []check.Finding{revertedEdits(w.at.ID, reverted)}
	}
	return nil
}

func revertedEdits(id kube.ID, fields []string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.HelmEdit, id.String()), Check: check.HelmEdit, Severity: check.Warn,
		Message: "`helm upgrade` would silently revert what was edited in " + id.String(), Details: fields,
		Fix: "move the edits into the chart's values, or upgrade with `opgrade helm upgrade`, which keeps them" +
			adviceOnScaling(fields),
	}.About(id)
}

func conflict(id kube.ID, fields []string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Conflict, id.String()), Check: check.Conflict, Severity: check.Block,
		Message: "`helm upgrade` would fail half-way on a conflict with edits of " + id.String(), Details: fields,
		Fix: "move the edits into the chart's values, pass --force-conflicts to revert them, " +
			"or upgrade with `opgrade helm upgrade`, which keeps them" + adviceOnScaling(fields),
	}.About(id)
}

// adviceOnScaling returns a further clause for a fix if the fields include the replicas, which no value can keep up
// with while an autoscaler sets them.
func adviceOnScaling(fields []string) string {
	if !slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "spec.replicas") }) {
		return ""
	}
	return "; if an autoscaler sets the replicas, the chart must leave them out"
}
