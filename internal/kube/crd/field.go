package crd

import (
	"maps"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Field is one node of a version's schema.
type Field struct {
	// Path is the field's location. Its steps into lists and maps have no index or key.
	Path   Path
	schema *structural.Structural
}

// Root returns the field that is the whole instance.
func (v *Version) Root() Field { return Field{schema: v.schema} }

// Name returns the field's key in its parent, or "" for the root, a list's items and a map's values.
func (f Field) Name() string {
	if len(f.Path) == 0 {
		return ""
	}
	return f.Path[len(f.Path)-1].Key
}

// Description returns the schema's description of the field, on one line.
func (f Field) Description() string { return oneLine(f.schema.Description) }

// HasDefault reports whether the API server fills in the field if it is unset.
func (f Field) HasDefault() bool { return f.schema.Default.Object != nil }

// FitsIn reports whether the other field's type accepts every value of this field's type.
func (f Field) FitsIn(other Field) bool { return widens(typeOf(f.schema), typeOf(other.schema)) }

// Children returns the properties of an object in the order of their names, the values of a map, or a list's items.
func (f Field) Children() []Field {
	var children []Field
	for _, name := range slices.Sorted(maps.Keys(f.schema.Properties)) {
		step, schema := child(f.schema, name)
		children = append(children, Field{Path: f.Path.with(step), schema: schema})
	}
	if values := f.schema.AdditionalProperties; values != nil && values.Structural != nil {
		children = append(children, Field{Path: f.Path.with(Step{Kind: Entry}), schema: values.Structural})
	}
	if f.schema.Items != nil {
		children = append(children, Field{Path: f.Path.with(Step{Kind: Item}), schema: f.schema.Items})
	}
	return children
}

// All returns the field and every field below it, parents first.
func (f Field) All() []Field {
	all := []Field{f}
	for _, child := range f.Children() {
		all = append(all, child.All()...)
	}
	return all
}

// ChangesTo returns how the schema of another field differs from this one's. Each change is named by its place in the
// other field's version.
func (f Field) ChangesTo(other Field) []Change {
	var c comparison
	c.node(other.Path.Field(), side{Structural: f.schema}, side{Structural: other.schema})
	return c.Changes
}
