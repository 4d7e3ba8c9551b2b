package migration

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/migration/internal/yamltext"
)

// EditYAML parses a YAML or JSON document, calls edit on its content, and returns the text with the changes applied.
// Comments and key order are preserved, and if edit changes nothing the text is returned byte for byte. Use it in Go
// steps that change a configuration file embedded in a string.
func EditYAML(text string, edit func(data map[string]any) error) (string, error) {
	document, err := yamltext.Parse(text)
	if err != nil {
		return "", err
	}
	data := runtime.DeepCopyJSON(document.Data)
	if err := edit(data); err != nil {
		return "", err
	}
	if data, err = asJSON(data); err != nil {
		return "", err
	}
	return document.With(data)
}

// A codec decodes an embedded field into a plain map that rules can work on, and returns a function that encodes the
// map again. That function is nil if the codec does not apply to the value.
type codec func(stored any) (data map[string]any, encode encodeFunc, err error)

type encodeFunc func(data map[string]any) (any, error)

// embedding associates a codec with the fields that it decodes.
type embedding struct {
	fields reference
	codec  codec
}

// yamlCodec decodes a string that contains YAML. It ignores a value that is already a map, so that the same rules work
// for an API version in which the field is structured.
func yamlCodec(stored any) (map[string]any, encodeFunc, error) {
	text, isText := stored.(string)
	if !isText && stored != nil {
		return nil, nil, nil
	}
	document, err := yamltext.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	return runtime.DeepCopyJSON(document.Data), func(data map[string]any) (any, error) {
		data, err := asJSON(data)
		if err != nil {
			return nil, err
		}
		return document.With(data)
	}, nil
}

// flagsCodec flattens nested flags, so that rules see {es: {tls: true}} as {"es.tls": true}. When the flags are encoded
// again, each keeps the nesting that it had.
func flagsCodec(stored any) (map[string]any, encodeFunc, error) {
	nested, isMap := stored.(map[string]any)
	if !isMap {
		return nil, nil, nil
	}
	flags := map[string]any{}
	if err := flatten(flags, "", nested); err != nil {
		return nil, nil, err
	}
	return flags, func(flags map[string]any) (any, error) {
		unplaced := maps.Clone(flags)
		result := restoreNesting(nested, "", flags, unplaced)
		for _, name := range slices.Sorted(maps.Keys(unplaced)) {
			if !placeFlag(result, name, flags[name]) {
				return nil, fmt.Errorf("%q cannot be both a flag and a group of flags", name)
			}
		}
		return result, nil
	}, nil
}

func flatten(flags map[string]any, prefix string, nested map[string]any) error {
	var problems []error
	for key, value := range nested {
		switch group, isGroup := value.(map[string]any); {
		case isGroup:
			problems = append(problems, flatten(flags, prefix+key+".", group))
		case value == nil:
		case flags[prefix+key] != nil && fmt.Sprint(flags[prefix+key]) != fmt.Sprint(value):
			return fmt.Errorf("the flag %q is set twice, to different values; remove one", prefix+key)
		case flags[prefix+key] == nil || reflect.TypeOf(value).Kind() == reflect.String:
			flags[prefix+key] = runtime.DeepCopyJSONValue(value) // Prefer "1" to 1, regardless of order.
		}
	}
	return errors.Join(problems...)
}

// restoreNesting returns a copy of nested with the current values from flags. It deletes each flag that it places from
// unplaced.
func restoreNesting(nested map[string]any, prefix string, flags, unplaced map[string]any) map[string]any {
	result := map[string]any{}
	for key, old := range nested {
		value, kept := flags[prefix+key]
		switch group, isGroup := old.(map[string]any); {
		case isGroup:
			if left := restoreNesting(group, prefix+key+".", flags, unplaced); len(left) > 0 || len(group) == 0 {
				result[key] = left
			}
		case kept || old == nil:
			result[key] = value
			delete(unplaced, prefix+key)
		}
	}
	return result
}

// placeFlag adds a flag to the deepest group that its name starts with.
func placeFlag(group map[string]any, name string, value any) bool {
	if first, rest, dotted := strings.Cut(name, "."); dotted {
		if inner, ok := group[first].(map[string]any); ok && placeFlag(inner, rest, value) {
			return true
		}
	}
	if inner, _ := group[name].(map[string]any); len(inner) > 0 {
		return false
	}
	group[name] = value
	return true
}
