package crd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Path is the location of a value in one instance.
type Path []Step

// Step is a key of a map, or an index of a list.
type Step struct {
	Kind  StepKind
	Key   string
	Index int
}

// StepKind says how the schema describes a step.
type StepKind int

// The kinds of step.
const (
	// Property is a key that the schema names.
	Property StepKind = iota
	// Entry is a user-chosen map key, which the schema allows through additionalProperties.
	Entry
	// Unknown is a key that the schema does not describe.
	Unknown
	// Item is an element of a list.
	Item
)

// String returns the location in the instance, such as spec.ports[2].name.
func (p Path) String() string { return p.format(false) }

// Field returns the location in the schema, which is the same for every instance, such as spec.ports[].name.
func (p Path) Field() string { return p.format(true) }

func (p Path) format(general bool) string {
	text := ""
	for _, step := range p {
		switch {
		case step.Kind == Item && general:
			text += "[]"
		case step.Kind == Item:
			text += fmt.Sprintf("[%d]", step.Index)
		case step.Kind == Entry && general:
			text = join(text, "*")
		default:
			text = join(text, step.Key)
		}
	}
	return text
}

// InStatus reports whether the path leads into status.
func (p Path) InStatus() bool { return len(p) > 0 && p[0].Key == "status" }

// Lookup returns the value at the path.
func (p Path) Lookup(value any) (_ any, found bool) {
	for _, step := range p {
		if step.Kind == Item {
			list, _ := value.([]any)
			if step.Index >= len(list) {
				return nil, false
			}
			value = list[step.Index]
			continue
		}
		fields, _ := value.(map[string]any)
		if value, found = fields[step.Key]; !found {
			return nil, false
		}
	}
	return value, true
}

func (p Path) with(step Step) Path { return append(slices.Clip(p), step) }

// Within reports whether field is parent or lies below it. Both are in the form of Path.Field.
func Within(field, parent string) bool {
	rest, ok := strings.CutPrefix(field, parent)
	return ok && (parent == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func join(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "." + key
}

// child returns the step to a key, and its schema if it has one.
func child(s *structural.Structural, key string) (Step, *structural.Structural) {
	if s != nil {
		if property, ok := s.Properties[key]; ok {
			return Step{Kind: Property, Key: key}, &property
		}
		if s.AdditionalProperties != nil {
			return Step{Kind: Entry, Key: key}, s.AdditionalProperties.Structural
		}
	}
	return Step{Kind: Unknown, Key: key}, nil
}

func items(s *structural.Structural) *structural.Structural {
	if s == nil {
		return nil
	}
	return s.Items
}

// parsePath parses a path as the server's validators print it. Keys can contain dots and brackets, so parsePath looks
// at the instance's actual keys to find where each one ends.
func parsePath(text string, value any, s *structural.Structural) Path {
	var path Path
	for text != "" {
		var step Step
		if list, ok := value.([]any); ok {
			digits, rest, _ := strings.Cut(strings.TrimPrefix(text, "["), "]")
			index, err := strconv.Atoi(digits)
			if err != nil || index < 0 || index >= len(list) {
				break
			}
			step, s, value, text = Step{Kind: Item, Index: index}, items(s), list[index], rest
		} else {
			fields, _ := value.(map[string]any)
			key, rest := cutKey(text, fields)
			step, s = child(s, key)
			value, text = fields[key], rest
		}
		path = append(path, step)
		text = strings.TrimPrefix(text, ".")
	}
	return path
}

// cutKey splits text after the longest key of fields that it starts with. If it starts with none, the whole text is
// taken as the name of a missing key.
func cutKey(text string, fields map[string]any) (key, rest string) {
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], ".[") {
		key, rest = text[:end], text[end:]
		if _, ok := fields[key]; ok {
			return key, rest
		}
		if len(key) > 1 && key[0] == '[' && key[end-1] == ']' {
			if _, ok := fields[key[1:end-1]]; ok {
				return key[1 : end-1], rest
			}
		}
	}
	return text, ""
}
