// Package fields edits an object's managedFields, which record the manager that owns each field. Its functions
// return new entries and leave the writing to the caller. Start with Transfer and MoveVersions.
package fields

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
)

// Entry is one element of managedFields.
type Entry = metav1.ManagedFieldsEntry

// MoveVersions returns the entries with every API version that is not in keep replaced by to. It returns nil if no
// entry has to change. An entry at a version that the CRD has dropped makes every server-side apply of the instance
// fail: https://github.com/kubernetes/kubernetes/issues/111937.
func MoveVersions(entries []Entry, to schema.GroupVersion, keep []string) []Entry {
	var result []Entry
	moved := false
	for _, entry := range entries {
		if _, version, _ := strings.Cut(entry.APIVersion, "/"); !slices.Contains(keep, version) {
			entry.APIVersion, moved = to.String(), true
		}
		// Two entries may now have the same identity. The server would keep only one, so they are merged here.
		same := slices.IndexFunc(result, func(e Entry) bool {
			return e.Manager == entry.Manager && e.Operation == entry.Operation &&
				e.Subresource == entry.Subresource && e.APIVersion == entry.APIVersion
		})
		if same < 0 {
			result = append(result, entry)
			continue
		}
		set(&result[same], Of(result[same]).Union(Of(entry)))
		if result[same].Time.Before(entry.Time) {
			result[same].Time = entry.Time
		}
	}
	if !moved {
		return nil
	}
	return result
}

// Transfer undoes a side effect of an update: the API server makes opgrade the owner of every field that it changes, so
// the previous owner's next server-side apply could conflict. The argument entries is managedFields after opgrade's
// update at apiVersion, and former is managedFields before it. For each former entry, pick chooses which of opgrade's
// fields go to that entry's manager. Transfer returns the new entries, or nil if no field changes its manager.
func Transfer(entries, former []Entry, apiVersion string, pick func(was Entry, written *fieldpath.Set) *fieldpath.Set) []Entry {
	ours := slices.IndexFunc(entries, func(e Entry) bool {
		return e.Manager == kube.Manager && e.Operation == metav1.ManagedFieldsOperationUpdate &&
			e.Subresource == "" && e.APIVersion == apiVersion
	})
	if ours < 0 {
		return nil
	}
	entries = slices.Clone(entries)
	written, transferred := Of(entries[ours]), fieldpath.NewSet()
	for _, was := range former {
		gained := pick(was, written)
		if gained.Empty() {
			continue
		}
		i := slices.IndexFunc(entries, func(e Entry) bool {
			return e.Manager == was.Manager && e.Operation == was.Operation && e.Subresource == ""
		})
		if i < 0 { // The update took all of this manager's fields, so the server has dropped its entry.
			was.FieldsV1, was.APIVersion = nil, apiVersion
			i, entries = len(entries), append(entries, was)
		}
		set(&entries[i], Of(entries[i]).Union(gained))
		transferred = transferred.Union(gained)
	}
	if transferred.Empty() {
		return nil
	}
	set(&entries[ours], written.Difference(transferred))
	return entries
}

// HandBack is the Transfer that gives each written field back to the managers that owned the same field before.
func HandBack(entries, former []Entry, apiVersion string) []Entry {
	return Transfer(entries, former, apiVersion, func(was Entry, written *fieldpath.Set) *fieldpath.Set {
		return written.Intersection(Of(was))
	})
}

// Patch returns the merge patch that replaces an object's managedFields with the entries.
func Patch(entries []Entry) map[string]any {
	return map[string]any{"metadata": map[string]any{"managedFields": entries}}
}

// Of returns the fields that an entry owns.
func Of(entry Entry) *fieldpath.Set {
	owned := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // The server stores only what it can parse.
	}
	return owned
}

func set(entry *Entry, owned *fieldpath.Set) {
	raw, _ := owned.ToJSON() // A set of JSON values always encodes.
	entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
}
