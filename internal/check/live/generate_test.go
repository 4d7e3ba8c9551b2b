package live_test

import (
	"maps"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

type schemaNode = map[string]any

// schemaDice makes schemas, changes and values from small domains, so that they often collide.
type schemaDice struct{ *rand.Rand }

func pickOne[T any](d schemaDice, options ...T) T { return options[d.IntN(len(options))] }

func (d schemaDice) shape(depth int) schemaNode {
	kind := pickOne(d, "string", "string", "integer", "boolean", "either", "object", "object", "map", "list")
	if depth == 0 {
		kind = pickOne(d, "string", "integer")
	}
	switch kind {
	case "either":
		return schemaNode{"x-kubernetes-int-or-string": true}
	case "object":
		return d.object(depth)
	case "map":
		return schemaNode{"type": "object", "additionalProperties": d.shape(depth - 1)}
	case "list":
		return schemaNode{"type": "array", "maxItems": int64(4), "items": d.shape(depth - 1)}
	}
	return schemaNode{"type": kind}
}

func (d schemaDice) object(depth int) schemaNode {
	s := schemaNode{"type": "object", "properties": schemaNode{"a": d.shape(depth - 1), "b": d.shape(depth - 1)}}
	if d.IntN(4) == 0 {
		s["x-kubernetes-preserve-unknown-fields"] = true
	}
	return s
}

func (d schemaDice) value(s schemaNode) any {
	switch s["type"] {
	case "string":
		return pickOne(d, "x", "yy", "Zzz", "")
	case "integer":
		return d.Int64N(5)
	case "boolean":
		return d.IntN(2) == 0
	case "array":
		list := []any{}
		for range d.IntN(4) {
			list = append(list, d.value(kube.Map(s, "items")))
		}
		return list
	case "object":
		fields := map[string]any{}
		for _, key := range []string{"a", "b", "c", "x.y/z"} {
			switch property, entry := kube.Map(s, "properties", key), kube.Map(s, "additionalProperties"); {
			case d.IntN(4) == 0:
			case property != nil:
				fields[key] = d.value(property)
			case entry != nil:
				fields[key] = d.value(entry)
			case s["x-kubernetes-preserve-unknown-fields"] == true:
				fields[key] = d.value(d.shape(1))
			}
		}
		return fields
	}
	return pickOne[any](d, "x", int64(3))
}

// node picks a node of the schema, and says whether the server can correlate and afford a rule there.
func (d schemaDice) node(s schemaNode) (_ schemaNode, plain bool) {
	plain = true
	for d.IntN(4) > 0 {
		properties := kube.Map(s, "properties")
		switch {
		case len(properties) > 0:
			s = kube.Map(properties, pickOne(d, slices.Sorted(maps.Keys(properties))...))
		case s["items"] != nil:
			s, plain = kube.Map(s, "items"), false
		case s["additionalProperties"] != nil:
			s, plain = kube.Map(s, "additionalProperties"), false
		}
	}
	return s, plain
}

// constrain adds or replaces one limit, which may as well loosen the schema as tighten it.
func (d schemaDice) constrain(root schemaNode) {
	s, plain := d.node(root)
	rule := func(text string) schemaNode {
		return schemaNode{"x-kubernetes-validations": []any{schemaNode{"rule": text}}}
	}
	var limits, rules []schemaNode
	switch n := d.Int64N(4); s["type"] {
	case "string":
		limits = []schemaNode{{"enum": []any{"x", pickOne(d, "yy", "")}}, {"pattern": pickOne(d, "^[a-z]*$", "x")}, {"maxLength": n}, {"minLength": n}, {"format": "uuid"}}
		rules = []schemaNode{rule("self != 'yy'"), rule("self == oldSelf")}
	case "integer":
		limits = []schemaNode{{"maximum": n}, {"minimum": n, "exclusiveMinimum": d.IntN(2) == 0}, {"multipleOf": n + 1}, {"not": schemaNode{"enum": []any{n}}}}
		rules = []schemaNode{rule("self < 3"), rule("self > oldSelf"), rule("6 / self > 1")}
	case "array":
		limits = []schemaNode{{"maxItems": n}, {"minItems": n}}
		if t := kube.Map(s, "items")["type"]; t == "string" || t == "integer" {
			limits = append(limits, schemaNode{"x-kubernetes-list-type": "set"}, schemaNode{"x-kubernetes-list-type": "set"})
		}
		rules = []schemaNode{rule("size(self) != 2")}
	case "object":
		limits = []schemaNode{{"maxProperties": n}, {"minProperties": n}}
		if kube.Map(s, "properties", "a") != nil {
			needs := func(key string) schemaNode { return schemaNode{"required": []any{key}} }
			limits = append(limits, needs("a"), needs("a"), schemaNode{"oneOf": []any{needs("a"), needs("b")}})
			rules = []schemaNode{rule("has(self.a)")}
		}
	default:
		return
	}
	if plain {
		limits = append(limits, rules...)
	}
	maps.Copy(s, pickOne(d, limits...))
}

// reshape removes, adds or retypes a field, or changes what becomes of unknown ones.
func (d schemaDice) reshape(root schemaNode) {
	s, _ := d.node(root)
	if s["properties"] == nil {
		s = root
	}
	properties := kube.Map(s, "properties")
	switch d.IntN(6) {
	case 0, 1:
		delete(properties, "b")
	case 2:
		properties[pickOne(d, "b", "c")] = d.shape(1)
	case 3:
		properties[pickOne(d, "b", "c")] = schemaNode{"type": "integer", "default": d.Int64N(5)}
	default:
		if s["x-kubernetes-preserve-unknown-fields"] = true; d.IntN(4) > 0 {
			delete(s, "x-kubernetes-preserve-unknown-fields")
		}
	}
}

// schemaCase is a value, the lax schema that it is created under, and the schemas before and after an upgrade.
type schemaCase struct {
	value              any
	lax, before, after schemaNode
}

func (d schemaDice) newCase() schemaCase {
	c := schemaCase{lax: d.object(3)}
	c.value, c.before = d.value(c.lax), runtime.DeepCopyJSON(c.lax)
	if d.IntN(2) == 0 {
		d.constrain(c.before)
	}
	c.after = runtime.DeepCopyJSON(c.before)
	for range d.IntN(3) {
		d.constrain(c.after)
	}
	for range d.IntN(3) {
		d.reshape(c.after)
	}
	return c
}
