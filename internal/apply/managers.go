package apply

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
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
		raw, _ := fieldsOf(result[twin]).Union(fieldsOf(entry)).ToJSON() // A set of JSON values always encodes.
		if result[twin].FieldsV1 = metav1.NewFieldsV1(string(raw)); result[twin].Time.Before(entry.Time) {
			result[twin].Time = entry.Time
		}
	}
	if !moved {
		return nil
	}
	return result
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // The server stores only what it can parse.
	}
	return fields
}
