package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v2"
)

var (
	errSyntax  = errors.New("not valid YAML or JSON")
	errTooDeep = fmt.Errorf("nested too deeply: the limit is %d levels", MaxDepth)
)

// parseYAML parses one document with the parser that kubectl uses, so that scalars such as yes and 0644 have the same
// meaning. Unlike kubectl, it does not convert the document to JSON text first.
func parseYAML(text []byte, firstLine int) (any, error) {
	if err := checkAliases(text, firstLine); err != nil {
		return nil, err
	}
	var value, extra any
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(err, firstLine)
	}
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: more follows the end of the document; "+
			"check the indentation, and put --- between documents", errSyntax)
	}
	// The parser silently keeps the last of two equal keys. If files were concatenated without ---, that would drop an
	// object.
	for _, key := range []string{"kind:", "schema:"} {
		if n := bytes.Count(text, []byte("\n"+key)); n > 1 || n == 1 && bytes.HasPrefix(text, []byte(key)) {
			return nil, fmt.Errorf("%q appears twice; put --- between documents", key)
		}
	}
	return toJSONValue(value, 0)
}

var yamlProblem = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// syntaxError rewrites a parser error so that its line number counts from the start of the file, and replaces the
// messages that would quote the input.
func syntaxError(err error, firstLine int) error {
	match := yamlProblem.FindStringSubmatch(err.Error())
	if match == nil {
		return errSyntax
	}
	problem := match[2]
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"):
		return errTooDeep
	case strings.Contains(problem, "excessive aliasing"):
		return errAliases
	case strings.HasPrefix(problem, "unknown anchor"), strings.HasPrefix(problem, "anchor"):
		problem = "an alias has no anchor; quote a value that starts with *"
	case strings.HasPrefix(problem, "cannot decode"):
		problem = "a value does not fit its !!tag"
	case strings.HasPrefix(problem, "invalid map key"):
		problem = "a key is a map or a list; if this is a {{ template }}, render it first"
	}
	if line, err := strconv.Atoi(match[1]); err == nil {
		return fmt.Errorf("%w near line %d: %s", errSyntax, firstLine+line-1, problem)
	}
	return fmt.Errorf("%w: %s", errSyntax, problem)
}

// toJSONValue converts a parser's result to the types that unstructured objects use, in place where possible.
func toJSONValue(value any, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	switch v := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(v))
		for key, child := range v {
			if key == nil {
				return nil, errors.New("a key is null; quote it")
			}
			name, ok := key.(string)
			if !ok {
				name = fmt.Sprint(key)
			}
			if fields[name], err = toJSONValue(child, depth+1); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case map[string]any:
		for key, child := range v {
			if v[key], err = toJSONValue(child, depth+1); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, child := range v {
			if v[i], err = toJSONValue(child, depth+1); err != nil {
				return nil, err
			}
		}
	default:
		return toJSONScalar(value)
	}
	return value, nil
}

// toJSONScalar converts one scalar. A whole number such as 1.0 becomes an int64, as it will in the server's response.
func toJSONScalar(value any) (any, error) {
	switch v := value.(type) {
	case int:
		return int64(v), nil
	case uint64:
		return float64(v), nil
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("holds .nan or .inf, which Kubernetes cannot store; quote it")
		}
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return int64(v), nil
		}
	}
	return value, nil
}
