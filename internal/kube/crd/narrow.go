package crd

import (
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
)

// Narrowed returns a copy of the version that runs OpenAPI validation only on the fields that the changes affect. This
// saves most of the work, and any error in the other fields would be an error under the earlier schema too.
func (v *Version) Narrowed(changes []Change) *Version {
	narrowed := *v
	narrowed.validators = sync.OnceValue(func() *validators {
		props := narrow("", *v.props, changes)
		return compile(&props, v.schema)
	})
	return &narrowed
}

// narrow returns the schema of field without the properties that no change affects.
func narrow(field string, props apiextensions.JSONSchemaProps, changes []Change) apiextensions.JSONSchemaProps {
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Kind == Retyped && c.Field == field }) {
		return props
	}
	if props.Items != nil && props.Items.Schema != nil {
		props.Items = &apiextensions.JSONSchemaPropsOrArray{Schema: new(narrow(field+"[]", *props.Items.Schema, changes))}
	}
	if props.AdditionalProperties != nil {
		return props // If a property were left out, it would be validated against additionalProperties.
	}
	all := props.Properties
	props.Properties = map[string]apiextensions.JSONSchemaProps{}
	for name, property := range all {
		at := join(field, name)
		within := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !Within(c.Field, at) })
		if implicit(field, name) {
			props.Properties[name] = property
		} else if len(within) > 0 {
			props.Properties[name] = narrow(at, property, within)
		}
	}
	return props
}

// implicit reports whether a field is apiVersion, kind or metadata, which every instance has regardless of its schema.
func implicit(parent, name string) bool {
	return parent == "" && (name == "apiVersion" || name == "kind" || name == "metadata")
}
