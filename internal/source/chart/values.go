package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// Values are a chart's values. Their schema is the chart's own.
type Values = map[string]any

// ValueFlags holds the arguments of Helm's flags for values, each in the order given.
type ValueFlags struct {
	// Files are paths, URLs or "-".
	Files                                        []string
	Set, SetString, SetFile, SetJSON, SetLiteral []string
}

// Merge reads the values. As in Helm, a later argument overrides an earlier one of the same flag, and the flags override
// each other in a fixed order: -f, --set-json, --set, --set-string, --set-file, --set-literal.
func (f ValueFlags) Merge(ctx context.Context, stdin io.Reader) (Values, error) {
	return f.MergeFrom(ctx, manifest.Reader{Stdin: stdin})
}

// MergeFrom is like Merge, but reads the files with the given reader.
func (f ValueFlags) MergeFrom(ctx context.Context, reader manifest.Reader) (Values, error) {
	if i := slices.Index(f.Files, "-"); i >= 0 && slices.Contains(f.Files[i+1:], "-") {
		return nil, errors.New("standard input can be read only once; give -f - once")
	}
	values := Values{}
	for _, ref := range f.Files {
		file, err := reader.File(ctx, ref)
		if err != nil {
			return nil, fmt.Errorf("reading values: %w", err)
		}
		parsed, err := ParseValues(file)
		if err != nil {
			return nil, err
		}
		values = loader.MergeMaps(values, parsed)
	}
	var unreadable error
	setFile := func(argument string, into Values) error {
		return strvals.ParseIntoFile(argument, into, func(ref []rune) (any, error) {
			file, err := reader.File(ctx, string(ref))
			unreadable = errors.Join(unreadable, err)
			return string(file.Data), err
		})
	}
	for _, flag := range []struct {
		name      string
		arguments []string
		set       func(argument string, into Values) error
		advice    string
	}{
		{"--set-json", f.SetJSON, setJSON, "write KEY=JSON, or one JSON object"},
		{"--set", f.Set, strvals.ParseInto, commaAdvice},
		{"--set-string", f.SetString, strvals.ParseIntoString, commaAdvice},
		{"--set-file", f.SetFile, setFile, "write KEY=PATH"},
		{"--set-literal", f.SetLiteral, strvals.ParseLiteralInto, "write KEY=VALUE"},
	} {
		for i, argument := range flag.arguments {
			// Helm's error is left out, because it quotes the part of a password that follows a comma.
			if err := flag.set(argument, values); unreadable != nil {
				return nil, fmt.Errorf("%s: %w", flag.name, unreadable)
			} else if err != nil {
				return nil, fmt.Errorf("%s number %d%s is malformed, or does not fit the values before it; %s",
					flag.name, i+1, keyOf(argument), flag.advice)
			}
		}
	}
	return values, nil
}

const commaAdvice = `write KEY=VALUE, with \, for a comma in the value, or use --set-literal`

// keyOf returns the first key of an argument in parentheses, or "" if the argument does not start with a key.
func keyOf(argument string) string {
	key, _, found := strings.Cut(argument, "=")
	if !found || key == "" || strings.ContainsAny(key, "{,: ") {
		return ""
	}
	return " (" + key + ")"
}

func setJSON(argument string, into Values) error {
	if !strings.HasPrefix(strings.TrimSpace(argument), "{") {
		return strvals.ParseJSON(argument, into)
	}
	var object Values
	if err := json.Unmarshal([]byte(argument), &object); err != nil {
		return err
	}
	merged := loader.MergeMaps(into, object)
	for key := range object {
		into[key] = merged[key]
	}
	return nil
}

// ParseValues parses a values file with Helm's parser, so that numbers have the types that templates expect. Its
// errors quote no value.
func ParseValues(file manifest.File) (Values, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s: not UTF-8 text; save the values as UTF-8", file.Name)
	}
	values, err := loader.LoadValues(bytes.NewReader(data))
	if err == nil {
		return values, nil
	}
	// Helm's error may quote the file. The manifest parser finds the same mistake, and gives only its line.
	for document, err := range manifest.Documents(file.Name, bytes.NewReader(data)) {
		if err == nil {
			_, err = document.Value()
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: not a values file; it must be a YAML map, such as `replicas: 2`", file.Name)
}

// copyValue copies the maps and lists in a value. Helm's functions for merging change both of their arguments.
func copyValue[T any](value T) T {
	var copied any
	switch v := any(value).(type) {
	case Values:
		fields := make(Values, len(v))
		for key, child := range v {
			fields[key] = copyValue(child)
		}
		copied = fields
	case []any:
		items := make([]any, len(v))
		for i, child := range v {
			items[i] = copyValue(child)
		}
		copied = items
	default:
		return value
	}
	return copied.(T)
}
