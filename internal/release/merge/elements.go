package merge

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// element is an entry of a list that is merged independently of the other entries.
type element struct {
	// key identifies the entry across the base, the live object and the new release, as a container's name does.
	key string
	// managed identifies the entry in managedFields.
	managed fieldpath.PathElement
	value   any
}

// forms holds one list as each of the objects being merged has it: the base, the new release, the live object and any
// pending or failed revision.
type forms struct {
	// shipped are the list in the base and in the new release.
	shipped [][]any
	// others are the list in the live object and in unfinished revisions.
	others [][]any
}

// split divides items into elements. The argument of has the same list in all the objects being merged. It returns
// false if the list has no keys and is merged as a whole.
func (s shape) split(items []any, of forms) ([]element, bool) {
	var elements []element
	switch keys := s.keys(); {
	case s.name == arguments:
		elements = keyArguments(items, of)
	case s.typeOfElements() == "PolicyRule":
		for _, rule := range items {
			elements = append(elements, element{
				key: ruleKey(slot{value: rule}.fields()), managed: byValue(rule), value: rule,
			})
		}
	case s.name == "ObjectMeta.finalizers" || s.keyword("x-kubernetes-list-type") == "set":
		for _, item := range items {
			elements = append(elements, element{key: fmt.Sprint(item), managed: byValue(item), value: item})
		}
	case len(keys) > 0:
		for _, item := range items {
			elements = append(elements, s.keyed(item, keys))
		}
	default:
		return nil, false
	}
	seen := map[string]int{}
	for i, e := range elements {
		if seen[e.key]++; seen[e.key] > 1 || e.key == "" {
			elements[i].key = fmt.Sprintf("%s#%d", e.key, seen[e.key])
		}
	}
	return elements, true
}

// typeOfElements returns the name of the Go type of a list's entries, or "" if it is unknown.
func (s shape) typeOfElements() string {
	if !s.is(reflect.Slice) {
		return ""
	}
	return s.valueType().Elem().Name()
}

// keys returns the fields that identify an element of the list.
func (s shape) keys() []string {
	switch s.name {
	case "Container.ports":
		return []string{"containerPort", "protocol"}
	case "ServiceSpec.ports":
		return []string{"port", "protocol"}
	case "PodSpec.tolerations":
		return []string{"key", "effect"}
	case "PodSpec.topologySpreadConstraints":
		return []string{"topologyKey", "whenUnsatisfiable"}
	case csvDeployments:
		return []string{"name"}
	}
	if s.mergeKey != "" {
		return []string{s.mergeKey}
	}
	var keys []string
	for _, key := range (slot{value: s.keyword("x-kubernetes-list-map-keys")}).items() {
		keys = append(keys, fmt.Sprint(key))
	}
	return keys
}

// keyed returns an entry of a list as an element that the given fields identify. A missing key field has its default.
func (s shape) keyed(item any, keys []string) element {
	var parts []string
	var fields value.FieldList
	for _, key := range keys {
		v := slot{value: item}.fields()[key]
		if v == nil {
			field := s.element().field(key)
			v = cmp.Or(field.keyword("default"), defaultWord(field.name))
		}
		if v != nil && v != "" {
			parts = append(parts, fmt.Sprintf("%s=%v", key, v))
			fields = append(fields, value.Field{Name: key, Value: value.NewValueInterface(v)})
		}
	}
	fields.Sort()
	return element{key: strings.Join(parts, ","), managed: fieldpath.PathElement{Key: &fields}, value: item}
}

// byValue returns the managedFields path element of an entry that has no key fields.
func byValue(item any) fieldpath.PathElement {
	return fieldpath.PathElement{Value: new(value.NewValueInterface(item))}
}

// join builds a list from the values of its elements. It is the reverse of split.
func (s shape) join(values []any) []any {
	items := []any{}
	for _, v := range values {
		if s.name == arguments {
			items = append(items, slot{value: v}.items()...)
		} else {
			items = append(items, v)
		}
	}
	return items
}
