package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/text"
)

const (
	// valueWidth is the number of characters after which a value is truncated. JSON output is never truncated.
	valueWidth = 140
	// inlineWidth is the greatest combined length at which an old and a new value share one line.
	inlineWidth = 60
	// maxLines limits the added or removed lines shown for one multi-line value.
	maxLines = 12
	// maxFields limits the fields shown for one object.
	maxFields = 40
)

// value formats a value on one line, in roughly YAML's flow style, and truncates it to valueWidth.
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

// flow formats a value recursively, with map keys in sorted order.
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

// valueAt is like value, but formats a container argument as it would be typed: "--level info".
func valueAt(path string, v any) string {
	if words, ok := v.([]any); ok && strings.Contains(path, "args[") {
		return value(strings.TrimSuffix(fmt.Sprintln(words...), "\n"))
	}
	return value(v)
}
