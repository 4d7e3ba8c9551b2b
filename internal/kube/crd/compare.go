package crd

import (
	"fmt"
	"maps"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Change is one difference between two schemas. Descriptions and loosened limits are none.
type Change struct {
	Kind ChangeKind
	// Field is in the form of Path.Field.
	Field string
	// What completes a sentence that starts with the field.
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

// String gives the change as a sentence.
func (c Change) String() string {
	if c.Field == "" {
		return "the whole object " + c.What
	}
	return c.Field + " " + c.What
}

// Difference is how a schema differs from an earlier one. Where a flag is false, no instance needs looking at.
type Difference struct {
	Changes []Change
	// Erases reports that the later schema may prune a value that the earlier one keeps.
	Erases bool
	// Rejects reports that it may refuse an instance that the earlier one accepts, even if nothing is pruned.
	Rejects bool
	// Defaults reports that the default of an existing field differs.
	Defaults bool
}

// Compare returns how after differs from before.
func Compare(before, after *Version) Difference {
	c := comparison{keptUnknown: before.keepsUnknown, keepsUnknown: after.keepsUnknown}
	if before.keepsUnknown && !after.keepsUnknown {
		c.note(Removed, "", "no longer keeps unknown fields")
	}
	c.node("", side{Structural: before.schema}, side{Structural: after.schema})
	return c.Difference
}

type comparison struct {
	Difference
	// These are spec.preserveUnknownFields, before and after.
	keptUnknown, keepsUnknown bool
}

// side is a node of one of the schemas.
type side struct {
	*structural.Structural
	// inherited is set where a list keeps unknown fields on this node's behalf.
	inherited bool
	// builtIn is set in apiVersion, kind and metadata, which the server keeps whether or not a schema names them.
	builtIn bool
}

func (s side) open() bool { return s.inherited || s.builtIn || s.XPreserveUnknownFields }

// builtIn returns the side for a built-in field. Where its schema is silent, it has the other's type and no limits.
func builtIn(s, other *structural.Structural) side {
	if s == nil {
		s = &structural.Structural{Generic: structural.Generic{Type: other.Type}}
	}
	return side{Structural: s, builtIn: true}
}

func (c *comparison) note(kind ChangeKind, field, format string, args ...any) {
	c.Changes = append(c.Changes, Change{Kind: kind, Field: field, What: fmt.Sprintf(format, args...)})
	c.Erases = c.Erases || kind == Removed || kind == Retyped
	c.Rejects = c.Rejects || kind != Added && kind != Removed
	c.Defaults = c.Defaults || kind == Defaulted
}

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
		c.node(field+"[]", side{Structural: before.Items, inherited: before.open()}, side{Structural: after.Items, inherited: after.open()})
	}
}

func (c *comparison) defaults(field string, before, after any) {
	switch {
	case before == nil && after == nil:
	case before == nil:
		c.note(Defaulted, field, "now defaults to %s", brief(encode(after)))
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
			c.note(Removed, at, "is removed")
		case before.open() || c.keptUnknown || was.Kind == Entry:
			c.note(Retyped, at, "was free-form and now has a schema")
		default:
			c.note(Added, at, "is added")
		}
		// A default that appears in an instance can break a rule about its parent.
		c.Rejects = c.Rejects || old == nil && next != nil && next.Default.Object != nil
	}
}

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

// widens reports whether every value of one type is also of the other.
func widens(from, to string) bool {
	return from == to || to == anyType || from == "integer" && to == "number" ||
		to == intOrString && (from == "integer" || from == "string")
}

// brief keeps a pattern, rule or default from filling the screen.
func brief(text string) string {
	const most = 100
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}
