package crd

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// constraints records each constraint of after that is new or tighter than in before.
func (c *comparison) constraints(field string, before, after *structural.Structural) {
	was, is := limitsOf(before), limitsOf(after)
	for _, name := range is.Required {
		if slices.Contains(was.Required, name) {
			continue
		}
		c.Rejects = true
		if after.Properties[name].Default.Object == nil {
			c.note(Required, join(field, name), "is now required")
		}
	}
	for _, what := range slices.Concat(values(was, is), bounds(was, is), uniqueness(before, after), rules(before, after)) {
		c.note(Tightened, field, "%s", what)
	}
}

// limitsOf returns a node's value constraints, without an anyOf that only repeats x-kubernetes-int-or-string.
func limitsOf(s *structural.Structural) structural.ValueValidation {
	if s.ValueValidation == nil {
		return structural.ValueValidation{}
	}
	limits := *s.ValueValidation
	if s.XIntOrString && len(limits.AnyOf) == 2 && limits.AnyOf[0].ForbiddenGenerics.Type == "integer" {
		limits.AnyOf = nil // Generators repeat the type as an anyOf.
	}
	return limits
}

// values describes tightened enum, pattern, format, multipleOf and logical constraints.
func values(was, is structural.ValueValidation) []string {
	var changes []string
	allowed := encodeAll(is.Enum)
	gone := slices.DeleteFunc(encodeAll(was.Enum), func(value string) bool { return slices.Contains(allowed, value) })
	switch {
	case len(allowed) == 0:
	case len(was.Enum) == 0:
		changes = append(changes, "now allows only "+brief(strings.Join(allowed, ", ")))
	case len(gone) > 0:
		changes = append(changes, "no longer allows "+brief(strings.Join(gone, ", ")))
	}
	if is.Pattern != "" && is.Pattern != was.Pattern {
		changes = append(changes, "must now match "+brief(is.Pattern))
	}
	if !slices.Contains([]string{"", "int64", "double", "password", was.Format}, is.Format) {
		changes = append(changes, "must now have the format "+is.Format)
	}
	if is.MultipleOf != nil && (was.MultipleOf == nil || math.Mod(*was.MultipleOf, *is.MultipleOf) != 0) {
		changes = append(changes, "must now be a multiple of "+number(*is.MultipleOf))
	}
	if tighterJunctor(was, is) {
		changes = append(changes, "has a new or changed allOf, anyOf, oneOf or not")
	}
	return changes
}

// tighterJunctor reports whether allOf, anyOf, oneOf or not may reject more than before. Removing from allOf and adding
// to anyOf are safe. Any change to oneOf counts, because a value might then match two alternatives.
func tighterJunctor(was, is structural.ValueValidation) bool {
	return !among(is.AllOf, was.AllOf) ||
		len(is.AnyOf) > 0 && (len(was.AnyOf) == 0 || !among(was.AnyOf, is.AnyOf)) ||
		len(is.OneOf) > 0 && !reflect.DeepEqual(was.OneOf, is.OneOf) ||
		is.Not != nil && !reflect.DeepEqual(was.Not, is.Not)
}

// among reports whether every element of some is also in all.
func among(some, all []structural.NestedValueValidation) bool {
	for _, one := range some {
		if !slices.ContainsFunc(all, func(other structural.NestedValueValidation) bool { return reflect.DeepEqual(one, other) }) {
			return false
		}
	}
	return true
}

func encodeAll(values []structural.JSON) []string {
	var spelt []string
	for _, value := range values {
		spelt = append(spelt, encode(value.Object))
	}
	return spelt
}

// bounds describes tightened limits on numbers, string lengths, and the sizes of lists and maps.
func bounds(was, is structural.ValueValidation) []string {
	var changes []string
	if is.Maximum != nil && (was.Maximum == nil || *is.Maximum < *was.Maximum ||
		*is.Maximum == *was.Maximum && is.ExclusiveMaximum && !was.ExclusiveMaximum) {
		changes = append(changes, "must now be "+either(is.ExclusiveMaximum, "below ", "at most ")+number(*is.Maximum))
	}
	if is.Minimum != nil && (was.Minimum == nil || *is.Minimum > *was.Minimum ||
		*is.Minimum == *was.Minimum && is.ExclusiveMinimum && !was.ExclusiveMinimum) {
		changes = append(changes, "must now be "+either(is.ExclusiveMinimum, "above ", "at least ")+number(*is.Minimum))
	}
	for _, size := range []struct {
		of                           string
		wasMin, isMin, wasMax, isMax *int64
	}{
		{"Length", was.MinLength, is.MinLength, was.MaxLength, is.MaxLength},
		{"Items", was.MinItems, is.MinItems, was.MaxItems, is.MaxItems},
		{"Properties", was.MinProperties, is.MinProperties, was.MaxProperties, is.MaxProperties},
	} {
		if size.isMin != nil && *size.isMin > *cmp.Or(size.wasMin, new(int64)) {
			changes = append(changes, "now has min"+size.of+" "+strconv.FormatInt(*size.isMin, 10))
		}
		if size.isMax != nil && (size.wasMax == nil || *size.isMax < *size.wasMax) {
			changes = append(changes, "now has max"+size.of+" "+strconv.FormatInt(*size.isMax, 10))
		}
	}
	return changes
}

// uniqueness describes a change of list type or list keys that forbids duplicates which were allowed before.
func uniqueness(before, after *structural.Structural) []string {
	was, is := *cmp.Or(before.XListType, new("atomic")), *cmp.Or(after.XListType, new("atomic"))
	lostKey := slices.ContainsFunc(before.XListMapKeys, func(key string) bool {
		return !slices.Contains(after.XListMapKeys, key)
	})
	switch {
	case is == "set" && was == "atomic":
		return []string{"may no longer hold duplicates"}
	case is == "map" && (was != "map" || lostKey):
		return []string{"must now be unique by " + strings.Join(after.XListMapKeys, " and ")}
	}
	return nil
}

// rules describes the CEL validation rules that are new in after.
func rules(before, after *structural.Structural) []string {
	var changes []string
	for _, rule := range after.XValidations {
		same := func(old apiextensionsv1.ValidationRule) bool {
			return strings.TrimSpace(old.Rule) == strings.TrimSpace(rule.Rule) &&
				reflect.DeepEqual(old.OptionalOldSelf, rule.OptionalOldSelf)
		}
		if !slices.ContainsFunc(before.XValidations, same) {
			changes = append(changes, "has the new rule "+brief(strings.Join(strings.Fields(rule.Rule), " ")))
		}
	}
	return changes
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
