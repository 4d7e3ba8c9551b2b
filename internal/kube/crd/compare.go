package crd

import (
	"fmt"
	"maps"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Change is one difference between two schemas. Changed descriptions and loosened limits are not reported.
type Change struct {
	Kind ChangeKind
	// Field is the changed field, in the format of Path.Field.
	Field string
	// What describes the change as the rest of a sentence that starts with the field, such as "is removed".
	What string
}

// ChangeKind classifies a change.
type ChangeKind string

// The kinds of change. All but Added can break a client.
const (
	Added     ChangeKind = "added"
	Removed   ChangeKind = "removed"
	Retyped   ChangeKind = "retyped"
	Required  ChangeKind = "required"
	Tightened ChangeKind = "tightened"
	Defaulted ChangeKind = "defaulted"
)

// RemovesField reports whether the change removes the field itself, and not only unknown fields inside it.
func (c Change) RemovesField() bool { return c.What == isRemoved }

// String gives the change as a sentence.
func (c Change) String() string {
	if c.Field == "" {
		return "the whole object " + c.What
	}
	return c.Field + " " + c.What
}

// Breaks reports whether the change can break a manifest or a client. Besides additions, that leaves out stricter rules
// and defaults for status, which only the operator writes, and a first default of "", which reads like an unset field.
func (c Change) Breaks() bool {
	if Within(c.Field, "status") {
		return c.Kind == Removed || c.Kind == Retyped
	}
	return c.Kind != Added && c.What != fmt.Sprintf(firstDefault, emptyString)
}

const (
	isRemoved    = "is removed"
	firstDefault = "now defaults to %s"
	emptyString  = `""`
)

// Difference describes how a schema differs from an earlier one. Each flag says that instances can be affected in one
// way. If a flag is false, instances need not be checked for that effect.
type Difference struct {
	Changes []Change
	// Erases is true if the later schema may prune a value that the earlier one keeps.
	Erases bool
	// Rejects is true if the later schema may reject an instance that the earlier one accepts, even if nothing is
	// pruned.
	Rejects bool
	// Defaults is true if the default of an existing field has changed.
	Defaults bool
}

// Compare returns how after differs from before.
func Compare(before, after *Version) Difference {
	d, _ := after.compared.differences.Get(schemaPair{before.schema, after.schema}, func() (Difference, error) {
		return compare(before, after), nil
	})
	d.Changes = slices.Clone(d.Changes)
	return d
}

func compare(before, after *Version) Difference {
	c := comparison{keptUnknown: before.keepsUnknown, keepsUnknown: after.keepsUnknown}
	if before.keepsUnknown && !after.keepsUnknown {
		c.note(Removed, "", "no longer keeps unknown fields")
	}
	c.node("", side{Structural: before.schema}, side{Structural: after.schema})
	return c.Difference
}

// comparison collects the differences while Compare walks two schemas.
type comparison struct {
	Difference
	// keptUnknown and keepsUnknown are spec.preserveUnknownFields of the earlier and the later CRD.
	keptUnknown, keepsUnknown bool
}

// side is a node of either the earlier or the later schema.
type side struct {
	*structural.Structural
	// inherited is true for the items of a list that preserves unknown fields, which the items then do too.
	inherited bool
	// builtIn is true within apiVersion, kind and metadata, which the server keeps whether or not the schema has them.
	builtIn bool
}

// open reports whether the server keeps unknown fields at this node.
func (s side) open() bool { return s.inherited || s.builtIn || s.XPreserveUnknownFields }

// builtIn returns the side for a field within apiVersion, kind or metadata. If s is nil because its schema does not
// declare the field, the side has the type of other and no constraints.
func builtIn(s, other *structural.Structural) side {
	if s == nil {
		s = &structural.Structural{Generic: structural.Generic{Type: other.Type}}
	}
	return side{Structural: s, builtIn: true}
}

// note records a change and sets the flags that its kind implies.
func (c *comparison) note(kind ChangeKind, field, format string, args ...any) {
	c.Changes = append(c.Changes, Change{Kind: kind, Field: field, What: fmt.Sprintf(format, args...)})
	c.Erases = c.Erases || kind == Removed || kind == Retyped
	c.Rejects = c.Rejects || kind != Added && kind != Removed
	c.Defaults = c.Defaults || kind == Defaulted
}

// node compares two schema nodes and everything below them.
func (c *comparison) node(field string, before, after side) {
	if was, is := typeOf(before.Structural), typeOf(after.Structural); !widens(was, is) {
		c.note(Retyped, field, "changes from %s to %s", was, is)
		return
	}
	if before.XPreserveUnknownFields && !after.open() && !c.keepsUnknown && after.AdditionalProperties == nil {
		c.note(Removed, field, "no longer keeps unknown fields")
	}
	if before.XEmbeddedResource != after.XEmbeddedResource {
		c.Erases, c.Rejects = true, true
	}
	if before.Nullable && !after.Nullable {
		c.note(Retyped, field, "may no longer be null")
	}
	c.defaults(field, before.Default.Object, after.Default.Object)
	c.constraints(field, before.Structural, after.Structural)
	c.properties(field, before, after)
	c.entries(field, before, after)
	if before.Items != nil && after.Items != nil {
		c.node(field+"[]",
			side{Structural: before.Items, inherited: before.open()},
			side{Structural: after.Items, inherited: after.open()})
	}
}

func (c *comparison) defaults(field string, before, after any) {
	switch {
	case before == nil && after == nil:
	case before == nil:
		c.note(Defaulted, field, firstDefault, brief(encode(after)))
	case after == nil:
		c.note(Defaulted, field, "no longer defaults to %s", brief(encode(before)))
	case encode(before) != encode(after):
		c.note(Defaulted, field, "defaults to %s instead of %s", brief(encode(after)), brief(encode(before)))
	}
}

func (c *comparison) properties(field string, before, after side) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before.Properties)), maps.Keys(after.Properties))
	slices.Sort(names)
	isResource := field == "" || before.XEmbeddedResource && after.XEmbeddedResource
	for _, name := range slices.Compact(names) {
		at := join(field, name)
		was, old := child(before.Structural, name)
		is, next := child(after.Structural, name)
		switch {
		case before.builtIn || isResource && implicit("", name):
			c.node(at, builtIn(old, next), builtIn(next, old))
		case old != nil && next != nil:
			c.node(at, side{Structural: old}, side{Structural: next})
		case next == nil && is.Kind == Unknown && (after.open() || c.keepsUnknown):
		case next == nil:
			c.note(Removed, at, isRemoved)
		case before.open() || c.keptUnknown || was.Kind == Entry:
			c.note(Retyped, at, "was free-form and now has a schema")
		default:
			c.note(Added, at, "is added")
		}
		// The default of a new field is added to existing instances, where it can violate a rule on the parent.
		c.Rejects = c.Rejects || old == nil && next != nil && next.Default.Object != nil
	}
}

// entries compares the additionalProperties of two nodes.
func (c *comparison) entries(field string, before, after side) {
	was, is := before.AdditionalProperties, after.AdditionalProperties
	switch {
	case was == nil && is == nil:
	case is == nil:
		if !after.open() && !c.keepsUnknown {
			c.note(Removed, field, "no longer keeps keys other than its named fields")
		}
	case was == nil:
		if before.open() || c.keptUnknown {
			c.note(Retyped, field, "was free-form and now has a schema")
		}
	case was.Structural != nil && is.Structural != nil:
		c.node(join(field, "*"), side{Structural: was.Structural}, side{Structural: is.Structural})
	case was.Structural != nil || is.Structural != nil || was.Bool != is.Bool:
		c.note(Retyped, join(field, "*"), "changes its schema")
	}
}

const (
	anyType     = "any type"
	intOrString = "integer or string"
)

func typeOf(s *structural.Structural) string {
	switch {
	case s.XIntOrString:
		return intOrString
	case s.Type == "":
		return anyType
	}
	return s.Type
}

// widens reports whether every value of the type from is also valid for the type to.
func widens(from, to string) bool {
	return from == to || to == anyType || from == "integer" && to == "number" ||
		to == intOrString && (from == "integer" || from == "string")
}

// brief truncates a long pattern, rule or default for display.
func brief(text string) string {
	const most = 100
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}
