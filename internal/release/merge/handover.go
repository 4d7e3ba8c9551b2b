package merge

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// handOver returns the managedFields that the object needs so that applying r.Desired results in r.Merged. It returns
// nil if the live managedFields already give that result.
//
// Server-side apply removes exactly the fields that opgrade alone owns and no longer sends. So opgrade must become the
// only owner of each field that is to be removed, and must give up each field that is to stay without being sent. When
// it adopts an object, opgrade also takes over the fields of the tool that installed it.
func (m *merger) handOver(r Result) []metav1.ManagedFieldsEntry {
	if len(r.Diffs) == 0 && !r.Adopting {
		return nil
	}
	gone := m.removedPaths(r)
	if len(gone) == 0 && kube.TypeOf(m.Live) == kube.CRD {
		// Writing a large CRD is slow, so its installer keeps its fields until one of them has to be removed.
		r.Adopting = false
	}
	ours := fieldOwner{fields: &fieldpath.Set{}}
	ours.Manager, ours.Operation, ours.FieldsType = kube.Manager, metav1.ManagedFieldsOperationApply, "FieldsV1"
	ours.APIVersion = m.Live.GetAPIVersion()
	if m.ForHelm {
		ours.Manager = owner.HelmManager
	}

	changed := false
	var rest fieldOwners
	for _, o := range m.owners {
		left := &fieldpath.Set{}
		for path := range o.fields.All() {
			switch m.transferOf(o, path, r, gone) {
			case staysWithManager:
				left.Insert(path)
			case movesToOpgrade:
				ours.fields.Insert(path)
				changed = changed || !o.ours() || o.foldsIn
			case isDropped:
				changed = true
			}
		}
		if o.fields = left; !left.Empty() {
			rest = append(rest, o)
		}
	}
	for _, path := range gone {
		if !ours.fields.Has(path) && below(ours.fields, path).Empty() {
			ours.fields.Insert(path)
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return append(rest, ours).entries()
}

// transfer is what happens to one manager's ownership of one field.
type transfer int

const (
	staysWithManager transfer = iota // The other manager keeps the field.
	movesToOpgrade                   // opgrade takes the field, or keeps it.
	isDropped                        // The manager loses the field, and opgrade does not take it.
)

// transferOf decides what happens to o's ownership of the field at path. The apply must remove the fields in gone.
func (m *merger) transferOf(o fieldOwner, path fieldpath.Path, r Result, gone []fieldpath.Path) transfer {
	contains := func(outer fieldpath.Path) bool { return len(path) >= len(outer) && outer.Equals(path[:len(outer)]) }
	switch {
	case o.Subresource == "status":
		return staysWithManager
	case slices.ContainsFunc(gone, contains):
		return movesToOpgrade
	case !o.ours() && (!r.Adopting || !o.installs() && (o.Manager != m.installer || o.controls())):
		return staysWithManager
	case resolves(r.Desired.Object, path):
		return movesToOpgrade
	case o.ours() && (m.owners.heldByOthers(path) || !resolves(m.Live.Object, path)):
		return movesToOpgrade // The apply gives the field up without removing a value.
	case !o.ours() && m.withinEdit(path):
		return staysWithManager
	}
	return isDropped
}

// withinEdit reports whether path is at, above or below an edit that is kept.
func (m *merger) withinEdit(path fieldpath.Path) bool {
	return slices.ContainsFunc(m.kept, func(edit fieldpath.Path) bool {
		n := min(len(path), len(edit))
		return edit[:n].Equals(path[:n])
	})
}

// removedPaths returns the fields that the apply must remove.
func (m *merger) removedPaths(r Result) []fieldpath.Path {
	var gone []fieldpath.Path
	for _, d := range r.Diffs {
		atomic := m.owners.atomicAncestor(d.managed)
		switch {
		case d.To != nil:
		case atomic != nil && !resolves(r.Desired.Object, atomic):
			gone = append(gone, atomic)
		case atomic != nil && d.managed[len(atomic)].FieldName == nil:
			// The apply sends this atomic list in full, which removes the entry. A map gets no such treatment,
			// because it also looks atomic in managedFields if it was empty when it was written.
		case strings.HasSuffix(d.Path, ".serviceAccountName"):
			// The API server would restore the name from the deprecated field serviceAccount.
			alias := append(slices.Clone(d.managed[:len(d.managed)-1]), fieldpath.PathElement{
				FieldName: new("serviceAccount"),
			})
			gone = append(gone, d.managed, alias)
		default:
			gone = append(gone, d.managed)
		}
	}
	if _, stale := m.Live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; stale && r.Adopting {
		gone = append(gone, fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation))
	}
	if m.ForHelm && kube.InstallationOf(m.Live) != "" {
		gone = append(gone, fieldpath.MakePathOrDie("metadata", "labels", kube.InstallationLabel))
	}
	return gone
}

// resolves reports whether the value at has something at path.
func resolves(at any, path fieldpath.Path) bool {
	if len(path) == 0 {
		return true
	}
	step, x := path[0], slot{value: at}
	if step.FieldName != nil {
		child, ok := x.fields()[*step.FieldName]
		return ok && resolves(child, path[1:])
	}
	return slices.ContainsFunc(x.items(), func(item any) bool {
		return selects(step, item) && resolves(item, path[1:])
	})
}

// selects reports whether a step of a managedFields path identifies the given entry of a list.
func selects(step fieldpath.PathElement, item any) bool {
	if step.Key == nil {
		return step.Value != nil && value.Equals(*step.Value, value.NewValueInterface(item))
	}
	return !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		v := slot{value: item}.fields()[key.Name]
		return v != nil && !value.Equals(key.Value, value.NewValueInterface(v)) // An absent key has its default.
	})
}

// entries encodes the owners as managedFields.
func (all fieldOwners) entries() []metav1.ManagedFieldsEntry {
	var entries []metav1.ManagedFieldsEntry
	for _, o := range all {
		raw, _ := o.fields.ToJSON() // A set of JSON values always encodes.
		o.FieldsV1 = metav1.NewFieldsV1(string(raw))
		entries = append(entries, o.ManagedFieldsEntry)
	}
	return entries
}
