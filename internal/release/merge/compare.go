package merge

import (
	"fmt"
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

// crdVersions names a CRD's versions with their schemas: one piece, and never an edit.
const crdVersions = "CustomResourceDefinitionSpec.versions"

// slot is a value and the map that holds it, on which its default may depend. A nil value is an absent one.
type slot struct {
	value  any
	parent map[string]any
}

// null stands for an explicit null, which a custom resource can tell from an absent field.
type null struct{}

// MarshalJSON spells null as such.
func (null) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

func (x slot) fields() map[string]any {
	fields, _ := x.value.(map[string]any)
	return fields
}

func (x slot) items() []any {
	items, _ := x.value.([]any)
	return items
}

// field returns x's field of the given name and shape. The server drops a null unless the schema allows it.
func (x slot) field(name string, s shape) slot {
	value, present := x.fields()[name]
	if present && value == nil && s.goType == nil && (len(s.schemas) == 0 || s.keyword("nullable") == true) {
		value = null{}
	}
	return slot{value: value, parent: x.fields()}
}

func put(fields map[string]any, name string, value any) {
	if value == (null{}) {
		fields[name] = nil
	} else if value != nil {
		fields[name] = value
	}
}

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

// same reports whether two values mean the same to the server.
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
		return shape{goType: s.goType}.same(slot{value: withLimitDefaults(a.fields())}, slot{value: withLimitDefaults(b.fields())})
	case s.typeName() == "PolicyRule":
		return ruleKey(a.fields()) == ruleKey(b.fields())
	case a.fields() != nil && b.fields() != nil:
		return !slices.ContainsFunc(fieldNames(a, b), func(name string) bool {
			child := s.field(name)
			return !child.same(a.field(name, child), b.field(name, child))
		})
	case a.items() != nil && b.items() != nil:
		child := s.element()
		return slices.EqualFunc(a.items(), b.items(), func(x, y any) bool { return child.same(slot{value: x}, slot{value: y}) })
	}
	return reflect.DeepEqual(a.value, b.value) || reflect.DeepEqual(s.canonical(a.value), s.canonical(b.value))
}

// blank reports whether leaving the value out would come to the same.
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

func (s shape) blankFields(x slot) bool {
	for name := range x.fields() {
		if child := s.field(name); !child.blank(x.field(name, child)) {
			return false
		}
	}
	return true
}

// canonical gives one spelling to the values that the server or a typed client writes back differently.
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

// SameSchemas reports whether the versions of two CRDs, with their schemas, mean the same.
func SameSchemas(a, b *kube.Object) bool {
	return sameVersions(kube.Map(a.Object, "spec")["versions"], kube.Map(b.Object, "spec")["versions"])
}

func sameVersions(a, b any) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	var specs [2]apiextensionsv1.CustomResourceDefinitionSpec
	for i, versions := range []any{a, b} {
		if runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"versions": versions}, &specs[i]) != nil {
			return false
		}
	}
	return equality.Semantic.DeepEqual(specs[0], specs[1])
}
