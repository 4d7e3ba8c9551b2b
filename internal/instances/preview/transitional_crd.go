package preview

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// TransitionalCRD returns the CRD to install while instances are rewritten. It neither prunes nor rejects an instance
// that fits the live or the next schema. It is a copy of next that also serves the API version named by `through`. All
// its versions have one schema, because without a conversion webhook the API server prunes an instance with the schemas
// of both the requested version and the storage version.
func TransitionalCRD(live, next *kube.Object, through string) *kube.Object {
	var schema map[string]any
	transitional := next.DeepCopy()
	spec := kube.Map(transitional.Object, "spec")
	for _, version := range slices.Concat(kube.Versions(live), kube.Maps(spec, "versions")) {
		if own := kube.Map(version, "schema", "openAPIV3Schema"); schema == nil {
			schema = own
		} else if own != nil {
			schema = unite(schema, own)
		}
		named := func(other map[string]any) bool { return other["name"] == through }
		if named(version) && !slices.ContainsFunc(kube.Maps(spec, "versions"), named) {
			version = runtime.DeepCopyJSON(version)
			version["storage"] = false
			spec["versions"] = append(kube.Field[[]any](spec, "versions"), version)
		}
	}
	for _, version := range kube.Maps(spec, "versions") {
		version["schema"] = map[string]any{"openAPIV3Schema": runtime.DeepCopyJSON(schema)}
		version["served"] = version["served"] == true || version["name"] == through
		// A selectable field must have a type, which the united schema may have dropped.
		delete(version, "selectableFields")
	}
	return transitional
}

// unite returns a schema that keeps and accepts every value that a or b does. The result shares maps with both.
func unite(a, b map[string]any) map[string]any {
	if reflect.DeepEqual(a, b) {
		return a
	}
	if a["type"] != b["type"] || a["type"] == nil || (a["additionalProperties"] == nil) != (b["additionalProperties"] == nil) {
		return map[string]any{preserveUnknown: true, "nullable": true}
	}
	united := maps.Clone(a)
	maps.DeleteFunc(united, func(key string, value any) bool { return !reflect.DeepEqual(value, b[key]) })
	// These keywords constrain the nested fields, which differ between a and b. The release's own CRD restores them.
	for _, key := range []string{"x-kubernetes-validations", "allOf", "anyOf", "oneOf", "not", "enum", "default"} {
		if a["type"] == "object" || a["type"] == "array" || key == "x-kubernetes-validations" {
			delete(united, key)
		}
	}
	for _, key := range []string{preserveUnknown, "nullable"} {
		if a[key] == true || b[key] == true {
			united[key] = true
		}
	}
	uniteChildren(united, a, b)
	return united
}

// uniteChildren sets the items, properties and required fields of united from those of a and b.
func uniteChildren(united, a, b map[string]any) {
	for _, key := range []string{"items", "additionalProperties"} {
		if x, y := kube.Map(a, key), kube.Map(b, key); x != nil && y != nil {
			united[key] = unite(x, y)
		} else if a[key] != nil {
			united[key] = true
		}
	}
	if !keepsKeys(united) {
		delete(united, "x-kubernetes-list-type")
		delete(united, "x-kubernetes-list-map-keys")
	}
	if properties := uniteProperties(kube.Map(a, "properties"), kube.Map(b, "properties")); len(properties) > 0 {
		united["properties"] = properties
	}
	required := slices.DeleteFunc(slices.Clone(kube.Field[[]any](a, "required")), func(name any) bool {
		return !slices.Contains(kube.Field[[]any](b, "required"), name)
	})
	if len(required) > 0 {
		united["required"] = required
	}
}

// keepsKeys reports whether a united list schema is still valid with its x-kubernetes-list-type. Keeping that type
// preserves the field managers of the list's items.
func keepsKeys(list map[string]any) bool {
	item, keys := kube.Map(list, "items"), kube.Field[[]any](list, "x-kubernetes-list-map-keys")
	lost := func(key any) bool {
		name, _ := key.(string)
		field := kube.Map(item, "properties", name)
		return field["type"] == nil || field["default"] == nil && !slices.Contains(kube.Field[[]any](item, "required"), key)
	}
	return item["type"] != nil && (list["x-kubernetes-list-type"] == "map") == (len(keys) > 0) && !slices.ContainsFunc(keys, lost)
}

// uniteProperties returns the properties of both schemas. A field that only one has loses its default, because the
// default would block a value that the rules move there, or come back after they have moved its value away.
func uniteProperties(a, b map[string]any) map[string]any {
	united := map[string]any{}
	for _, side := range []map[string]any{a, b} {
		for name := range side {
			if x, y := kube.Map(a, name), kube.Map(b, name); x != nil && y != nil {
				continue
			}
			alone := maps.Clone(kube.Map(side, name))
			delete(alone, "default")
			united[name] = alone
		}
	}
	for name := range a {
		if united[name] == nil {
			united[name] = unite(kube.Map(a, name), kube.Map(b, name))
		}
	}
	return united
}
