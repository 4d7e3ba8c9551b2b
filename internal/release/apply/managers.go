package apply

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
)

// movedManagers returns the entries with every version but those to keep replaced, or nil if none needs that.
// An entry at a version that the CRD has dropped makes every server-side apply of the instance fail:
// https://github.com/kubernetes/kubernetes/issues/111937.
func movedManagers(entries []metav1.ManagedFieldsEntry, to schema.GroupVersion, keep []string) []metav1.ManagedFieldsEntry {
	var result []metav1.ManagedFieldsEntry
	moved := false
	for _, entry := range entries {
		if _, version, _ := strings.Cut(entry.APIVersion, "/"); !slices.Contains(keep, version) {
			entry.APIVersion, moved = to.String(), true
		}
		// Of two entries that now have one identity, the server would keep only one.
		twin := slices.IndexFunc(result, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == entry.Manager && e.Operation == entry.Operation && e.Subresource == entry.Subresource && e.APIVersion == entry.APIVersion
		})
		if twin < 0 {
			result = append(result, entry)
			continue
		}
		if setFields(&result[twin], fieldsOf(result[twin]).Union(fieldsOf(entry))); result[twin].Time.Before(entry.Time) {
			result[twin].Time = entry.Time
		}
	}
	if !moved {
		return nil
	}
	return result
}

// handedBack returns the entries with the fields that opgrade has just written given to their former managers,
// or nil if there are none.
func handedBack(entries, former []metav1.ManagedFieldsEntry, apiVersion string) []metav1.ManagedFieldsEntry {
	ours := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == kube.Manager && e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == "" && e.APIVersion == apiVersion
	})
	if ours < 0 {
		return nil
	}
	written, handed := fieldsOf(entries[ours]), fieldpath.NewSet()
	for _, was := range former {
		gained := written.Intersection(fieldsOf(was))
		if gained.Empty() {
			continue
		}
		i := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == was.Manager && e.Operation == was.Operation && e.Subresource == ""
		})
		if i < 0 { // The restored fields were all that it had.
			was.FieldsV1, was.APIVersion = nil, apiVersion
			i, entries = len(entries), append(entries, was)
		}
		setFields(&entries[i], fieldsOf(entries[i]).Union(gained))
		handed = handed.Union(gained)
	}
	if handed.Empty() {
		return nil
	}
	setFields(&entries[ours], written.Difference(handed))
	return entries
}

func setFields(entry *metav1.ManagedFieldsEntry, fields *fieldpath.Set) {
	raw, _ := fields.ToJSON() // A set of JSON values always encodes.
	entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // The server stores only what it can parse.
	}
	return fields
}
