package crd

import (
	"maps"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// Pruned returns a copy of the instance without the fields that the server prunes at this version.
func (v *Version) Pruned(instance map[string]any) map[string]any {
	return changedCopy(instance, func(pruned map[string]any) {
		if !v.keepsUnknown {
			pruning.Prune(pruned, v.schema, true)
			defaulting.PruneNonNullableNullsWithoutDefaults(pruned, v.schema)
		}
		if v.embeds {
			_ = objectmeta.Coerce(nil, pruned, v.schema, false, true) // Invalid fields are dropped, not reported.
		}
	})
}

// Defaulted returns the instance with this version's defaults applied. If the schema has no defaults, it returns the
// instance itself and not a copy.
func (v *Version) Defaulted(instance map[string]any) map[string]any {
	if !v.defaults {
		return instance
	}
	return changedCopy(instance, func(defaulted map[string]any) { defaulting.Default(defaulted, v.schema) })
}

// Decoded returns a copy of the instance as the server reads it at this version: pruned, then defaulted.
func (v *Version) Decoded(instance map[string]any) map[string]any {
	return v.Defaulted(v.Pruned(instance))
}

// changedCopy applies change to a deep copy of the instance. The copy shares its metadata with the original, because no
// schema changes metadata and it is often the largest part of an instance.
func changedCopy(instance map[string]any, change func(map[string]any)) map[string]any {
	content := make(map[string]any, len(instance))
	for key, value := range instance {
		if key != "metadata" {
			content[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	change(content)
	if metadata, ok := instance["metadata"]; ok {
		content["metadata"] = metadata
	}
	return content
}

// Erased returns the paths of the values that this version prunes from the instance. For a pruned subtree it returns
// only the root. The schema of from determines the StepKind of each step.
func (v *Version) Erased(instance map[string]any, from *Version) []Path {
	pruned := v.Pruned(instance)
	instance = maps.Clone(instance)
	delete(instance, "metadata")
	return missing(nil, instance, pruned, from.schema)
}

// missing returns the paths below path that exist in before and not in after.
func missing(path Path, before, after any, s *structural.Structural) []Path {
	var paths []Path
	switch before := before.(type) {
	case map[string]any:
		kept, _ := after.(map[string]any)
		for key, value := range before {
			if remains, ok := kept[key]; !ok {
				step, _ := child(s, key)
				paths = append(paths, path.with(step))
			} else if isContainer(value) {
				step, schema := child(s, key)
				paths = append(paths, missing(path.with(step), value, remains, schema)...)
			}
		}
	case []any:
		kept, _ := after.([]any)
		for i := range min(len(before), len(kept)) {
			if isContainer(before[i]) {
				paths = append(paths, missing(path.with(Step{Kind: Item, Index: i}), before[i], kept[i], items(s))...)
			}
		}
	}
	return paths
}

func isContainer(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// IsDefault reports whether value equals this version's default for path.
func (v *Version) IsDefault(path Path, value any) bool {
	s := v.schema
	for _, step := range path {
		if step.Kind == Item {
			s = items(s)
		} else {
			_, s = child(s, step.Key)
		}
	}
	if s == nil || s.Default.Object == nil {
		return false
	}
	filled := runtime.DeepCopyJSONValue(s.Default.Object)
	defaulting.Default(filled, s)
	return encode(filled) == encode(value)
}

// Redefaulted returns the fields whose default differs between from and this version, and which the instance either
// leaves unset or sets to the old default.
func (v *Version) Redefaulted(instance map[string]any, from *Version) []Path {
	return redefaulted(nil, instance, from.schema, v.schema)
}

func redefaulted(path Path, value any, before, after *structural.Structural) []Path {
	if before == nil || after == nil {
		return nil
	}
	var paths []Path
	switch value := value.(type) {
	case map[string]any:
		for key, next := range after.Properties {
			old, existed := before.Properties[key]
			if !existed || old.Default.Object == nil && (next.Default.Object == nil || next.Default.Object == "") {
				continue
			}
			was := encode(old.Default.Object)
			if set, ok := value[key]; was != encode(next.Default.Object) && (!ok || encode(set) == was) {
				paths = append(paths, path.with(Step{Kind: Property, Key: key}))
			}
		}
		for key, field := range value {
			if isContainer(field) {
				step, old := child(before, key)
				_, next := child(after, key)
				paths = append(paths, redefaulted(path.with(step), field, old, next)...)
			}
		}
	case []any:
		for i, item := range value {
			paths = append(paths,
				redefaulted(path.with(Step{Kind: Item, Index: i}), item, before.Items, after.Items)...)
		}
	}
	return paths
}

// encode returns a value as JSON, so that equal values such as 1 and 1.0 compare equal.
func encode(value any) string {
	text, _ := json.Marshal(value) // What was decoded from JSON encodes again.
	return string(text)
}
