package merge

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

// crdVersions is the shape name of a CRD's versions with their schemas. The release always replaces them as a whole,
// and a difference in them never counts as an edit.
const crdVersions = "CustomResourceDefinitionSpec.versions"

// slot is a value together with the map that holds it, because a field's default can depend on its siblings. The value
// is nil if the field is absent.
type slot struct {
	value  any
	parent map[string]any
}

// null stands for an explicit null, which a custom resource can tell from an absent field.
type null struct{}

// MarshalJSON encodes the value as JSON's null.
func (null) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

func (x slot) fields() map[string]any {
	fields, _ := x.value.(map[string]any)
	return fields
}

func (x slot) items() []any {
	items, _ := x.value.([]any)
	return items
}

// field returns the named field of x, which has the shape s. An explicit null counts as absent unless the schema
// allows null, because the API server drops it too.
func (x slot) field(name string, s shape) slot {
	value, present := x.fields()[name]
	if present && value == nil && s.goType == nil && (len(s.schemas) == 0 || s.keyword("nullable") == true) {
		value = null{}
	}
	return slot{value: value, parent: x.fields()}
}

// put sets a field of a map, or leaves the field out if the value is absent.
func put(fields map[string]any, name string, value any) {
	if value == (null{}) {
		fields[name] = nil
	} else if value != nil {
		fields[name] = value
	}
}

// fieldNames returns the sorted names of the fields that any of the slots has.
func fieldNames(slots ...slot) []string {
	var names []string
	for _, x := range slots {
		for name := range x.fields() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// same reports whether two values mean the same to the API server, whatever their spelling and defaults.
func (s shape) same(a, b slot) bool {
	switch {
	case a.value == nil || b.value == nil:
		return s.blank(a) && s.blank(b)
	case s.name == crdVersions:
		return sameVersions(a.value, b.value)
	case s.name == arguments && a.items() != nil && b.items() != nil:
		return slices.EqualFunc(splitArguments(a.items(), nil), splitArguments(b.items(), nil), func(x, y element) bool {
			return x.key == y.key && s.element().same(slot{value: x.value}, slot{value: y.value})
		})
	case s.name == argument:
		return slices.Equal(flagValue(a.items()), flagValue(b.items()))
	case s.typeName() == "LimitRangeItem" && s.name != "":
		x, y := slot{value: withLimitDefaults(a.fields())}, slot{value: withLimitDefaults(b.fields())}
		return shape{goType: s.goType}.same(x, y)
	case s.typeName() == "PolicyRule":
		return ruleKey(a.fields()) == ruleKey(b.fields())
	case a.fields() != nil && b.fields() != nil:
		return !slices.ContainsFunc(fieldNames(a, b), func(name string) bool {
			child := s.field(name)
			return !child.same(a.field(name, child), b.field(name, child))
		})
	case a.items() != nil && b.items() != nil:
		child := s.element()
		return slices.EqualFunc(a.items(), b.items(), func(x, y any) bool {
			return child.same(slot{value: x}, slot{value: y})
		})
	}
	return reflect.DeepEqual(a.value, b.value) || reflect.DeepEqual(s.canonical(a.value), s.canonical(b.value))
}

// blank reports whether a value means the same as leaving its field out, as a default or an empty list does.
func (s shape) blank(x slot) bool {
	switch value := x.value.(type) {
	case nil:
		return true
	case map[string]any:
		return s.isDefault(x) || !s.emptyMatters() && s.blankFields(x)
	case []any:
		return s.isDefault(x) || len(value) == 0 && s.goType != nil
	}
	optional := s.goType == nil || s.goType.Kind() == reflect.Pointer || strings.HasSuffix(s.name, "[]")
	return s.isDefault(x) || !optional && reflect.ValueOf(x.value).IsZero()
}

// blankFields reports whether every field of a map is blank.
func (s shape) blankFields(x slot) bool {
	for name := range x.fields() {
		if child := s.field(name); !child.blank(x.field(name, child)) {
			return false
		}
	}
	return true
}

// canonical returns one spelling for a value that the API server or a typed client may write back differently, such as
// the quantities "0.5" and "500m".
func (s shape) canonical(value any) any {
	if s.typeName() == "Quantity" || s.keyword("x-kubernetes-int-or-string") == true && s.keyword("pattern") != nil {
		if quantity, err := resource.ParseQuantity(fmt.Sprint(value)); err == nil {
			return quantity.AsApproximateFloat64()
		}
	}
	switch v := value.(type) {
	case float64:
		if v == float64(int64(v)) {
			return int64(v)
		}
	case string:
		if s.name == "ClusterServiceVersion.spec.version" {
			return strings.TrimPrefix(v, "v")
		}
		if duration, err := time.ParseDuration(v); err == nil && s.goType == nil && v != "0" {
			return duration
		}
	}
	return value
}

// SameSchemas reports whether two CRDs have the same versions with the same schemas.
func SameSchemas(a, b *kube.Object) bool {
	return sameVersions(kube.Map(a.Object, "spec")["versions"], kube.Map(b.Object, "spec")["versions"])
}

func sameVersions(a, b any) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	if !slices.EqualFunc(slot{value: a}.items(), slot{value: b}.items(), func(a, b any) bool {
		root := func(version any) map[string]any {
			return kube.Map(slot{value: version}.fields(), "schema", "openAPIV3Schema")
		}
		return sameOutline(root(a), root(b))
	}) {
		return false
	}
	var specs [2]apiextensionsv1.CustomResourceDefinitionSpec
	for i, versions := range []any{a, b} {
		if runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"versions": versions}, &specs[i]) != nil {
			return false
		}
	}
	return equality.Semantic.DeepEqual(specs[0], specs[1])
}

// sameOutline reports whether two schemas have the same fields with the same descriptions. Most changes of a CRD fail
// this test, which is much quicker than converting both schemas to their Go type.
func sameOutline(a, b map[string]any) bool {
	if a == nil && b == nil {
		return true
	}
	return kube.Field[string](a, "description") == kube.Field[string](b, "description") &&
		sameOutline(kube.Map(a, "items"), kube.Map(b, "items")) &&
		maps.EqualFunc(kube.Map(a, "properties"), kube.Map(b, "properties"), func(a, b any) bool {
			return sameOutline(slot{value: a}.fields(), slot{value: b}.fields())
		})
}
