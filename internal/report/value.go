package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/text"
)

// valueWidth is the number of characters after which a folded view truncates a value.
const valueWidth = 140

// value formats a value on one line, in roughly YAML's flow style.
func (b *viewBuilder) value(v any) string { return b.valueAt("", v) }

// valueAt is like value, but formats a container argument as it would be typed: "--level info".
func (b *viewBuilder) valueAt(path string, v any) string {
	shown := text.Printable(spell(path, v))
	if b.brief && imageDigest.MatchString(shown) {
		shown, b.omitted = imageDigest.ReplaceAllString(shown, "$1…"), true
	}
	return b.clip(shown, valueWidth)
}

// spell returns the whole value at a path as text, which is not yet printable.
func spell(path string, v any) string {
	if words, ok := v.([]any); ok && strings.Contains(path, "args[") {
		return strings.TrimSuffix(fmt.Sprintln(words...), "\n")
	}
	if v == nil {
		return "(none)"
	}
	return flow(v)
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
