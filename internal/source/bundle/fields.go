package bundle

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Objects are edited as maps, so that fields newer than opgrade's Go types are preserved.

// fieldsOf converts a pointer to a Kubernetes API type to a map. The conversion cannot fail for those types.
func fieldsOf(typed any) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return fields
}

// newObject creates an object of type t at version v1. fields holds everything except apiVersion, kind and metadata.
func newObject(t kube.Type, namespace, name string, fields map[string]any) *kube.Object {
	o := &kube.Object{Object: fields}
	o.SetGroupVersionKind(schema.ParseGroupKind(string(t)).WithVersion("v1"))
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

// mapAt returns the map in parent[field], creating it if necessary.
func mapAt(parent map[string]any, field string) map[string]any {
	if kube.Map(parent, field) == nil {
		parent[field] = map[string]any{}
	}
	return kube.Map(parent, field)
}

func annotationsOf(fields map[string]any) map[string]any {
	return mapAt(mapAt(fields, "metadata"), "annotations")
}

// addAnnotations adds annotations to an object or pod template, without overwriting existing ones.
func addAnnotations(fields map[string]any, annotations map[string]string) {
	for key, value := range annotations {
		if _, has := annotationsOf(fields)[key]; !has && key != corev1.LastAppliedConfigAnnotation {
			annotationsOf(fields)[key] = value
		}
	}
}

// overrideBy adds items to the list in parent[field]. An item replaces an existing one that has the same value for key.
func overrideBy(key string, parent map[string]any, field string, items ...map[string]any) {
	for _, item := range items {
		list := kube.Field[[]any](parent, field)
		i := slices.IndexFunc(list, func(old any) bool {
			fields, _ := old.(map[string]any)
			return fields[key] == item[key]
		})
		if i >= 0 {
			list[i] = item
		} else {
			parent[field] = append(list, item)
		}
	}
}

// extend appends to the list in parent[field] each item that is not already in it.
func extend(parent map[string]any, field string, items []map[string]any) {
	for _, item := range items {
		parent[field] = appendDistinct(kube.Field[[]any](parent, field), item)
	}
}

func appendDistinct(list []any, item any) []any {
	if slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(other, item) }) {
		return list
	}
	return append(list, item)
}

// remove deletes the items for which unwanted returns true from the list in parent[field].
func remove(parent map[string]any, field string, unwanted func(name string, fields map[string]any) bool) {
	parent[field] = slices.DeleteFunc(kube.Field[[]any](parent, field), func(item any) bool {
		fields, _ := item.(map[string]any)
		return unwanted(kube.Field[string](fields, "name"), fields)
	})
}
