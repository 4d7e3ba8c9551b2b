package migrate

import (
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/fields"
)

// handOver gives each moved field to the managers that had applied it. Their next apply of another value would
// otherwise conflict with opgrade. This takes a separate write, because the server always gives a changed field to
// the writer. The write is skipped if nobody used server-side apply on those fields.
func (s Selection) handOver(ctx context.Context, item Item, written *metadata) error {
	if len(s.Dropped) > 0 {
		item.Before = withManagersMoved(item.Before, s.Dropped)
	}
	return s.whileConflicting(ctx, item.Before, func(fresh *kube.Object) error {
		if fresh != nil {
			*written = metadataOf(fresh)
		}
		entries := handedOver(item, written.ManagedFields)
		if entries == nil {
			return nil
		}
		answer, err := s.patchMetadata(ctx, item.Before, metadata{ResourceVersion: written.ResourceVersion, ManagedFields: entries})
		if err == nil {
			*written = answer
		}
		return err
	})
}

// withManagersMoved returns a copy of o in which the managedFields entries at the dropped versions name o's version.
func withManagersMoved(o *kube.Object, dropped []string) *kube.Object {
	entries := o.GetManagedFields()
	for i, entry := range entries {
		if _, version, _ := strings.Cut(entry.APIVersion, "/"); slices.Contains(dropped, version) {
			entries[i].APIVersion = o.GetAPIVersion()
		}
	}
	o = o.DeepCopy()
	o.SetManagedFields(entries)
	return o
}

// handedOver returns the entries with each moved field given to the managers that had applied it at its old path.
// It returns nil if no entry has to change.
func handedOver(item Item, entries []fields.Entry) []fields.Entry {
	if len(item.moved) == 0 {
		return nil
	}
	apiVersion := item.Before.GetAPIVersion()
	appliers := slices.DeleteFunc(item.Before.GetManagedFields(), func(e fields.Entry) bool {
		return e.Operation != metav1.ManagedFieldsOperationApply || e.Subresource != "" || e.APIVersion != apiVersion
	})
	return fields.Transfer(entries, appliers, apiVersion, func(was fields.Entry, written *fieldpath.Set) *fieldpath.Set {
		return beneath(written, item.After, destinations(item, fields.Of(was)))
	})
}

// destinations returns the paths to which the rules have moved any of the owned fields.
func destinations(item Item, owned *fieldpath.Set) [][]string {
	var arrived [][]string
	for _, move := range item.moved {
		hadSource := !beneath(owned, item.Before, [][]string{move.From}).Empty()
		movedOn := slices.ContainsFunc(arrived, func(p []string) bool { return hasPrefix(p, move.From) || hasPrefix(move.From, p) })
		if hadSource || movedOn {
			arrived = append(arrived, move.To)
		}
	}
	return arrived
}

// beneath returns the owned fields of o that are at or below one of the paths.
func beneath(owned *fieldpath.Set, o *kube.Object, paths [][]string) *fieldpath.Set {
	found := fieldpath.NewSet()
	for field := range owned.All() {
		if slices.ContainsFunc(paths, func(path []string) bool { return startsWith(field, path, o.Object) }) {
			found.Insert(field.Copy())
		}
	}
	return found
}

// startsWith reports whether a managed field is at or below path. The field names a list item by its keys, and path
// names it by its index, so both are followed through the object, which is passed as `at`.
func startsWith(field fieldpath.Path, path []string, at any) bool {
	if len(field) < len(path) {
		return false
	}
	for i, key := range path {
		list, _ := at.([]any)
		object, _ := at.(map[string]any)
		switch index, err := strconv.Atoi(key); {
		case field[i].FieldName != nil && *field[i].FieldName == key:
			at = object[key]
		case field[i].Key != nil && err == nil && index >= 0 && index < len(list) && hasKeys(list[index], *field[i].Key):
			at = list[index]
		default:
			return false
		}
	}
	return true
}

func hasKeys(item any, keys value.FieldList) bool {
	object, _ := item.(map[string]any)
	return !slices.ContainsFunc(keys, func(key value.Field) bool { return !value.Equals(key.Value, value.NewValueInterface(object[key.Name])) })
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}
