package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/text"
)

const (
	// valueWidth is where a value is cut. JSON output has it whole.
	valueWidth = 140
	// inlineWidth is the most that an old and a new value may take to share a line.
	inlineWidth = 60
	// maxLines bounds the lines shown of one value, and maxFields the fields shown of one object.
	maxLines, maxFields = 12, 40
)

// value spells a value on one line, much as YAML's flow style does.
func value(v any) string {
	if v == nil {
		return "(none)"
	}
	text := []rune(text.Printable(flow(v)))
	if len(text) > valueWidth {
		return string(text[:valueWidth]) + "…"
	}
	return string(text)
}

func flow(v any) string {
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, key+": "+flow(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		if v == "" {
			return `""`
		}
		return v
	case nil, interface{ MarshalJSON() ([]byte, error) }:
		return "null"
	}
	return fmt.Sprint(v)
}

// valueAt is value, but spells a flag as it is typed.
func valueAt(path string, v any) string {
	if words, ok := v.([]any); ok && strings.Contains(path, "args[") {
		return value(strings.TrimSuffix(fmt.Sprintln(words...), "\n"))
	}
	return value(v)
}
