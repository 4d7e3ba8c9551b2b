package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"
)

// maxOutput limits the size of one template's output, in bytes.
const maxOutput = 256 << 10

var (
	// yieldsYAML matches the templates whose whole output is parsed as YAML, as in OCM. Any other yields a string.
	yieldsYAML = regexp.MustCompile(`toLiteral|^\s*\{\{.*(\|\s*to(Int|Bool)\b|copyConfigMapData)`)
	// autoindentCall matches a call of autoindent at the end of a pipeline.
	autoindentCall = regexp.MustCompile(`(\|\s*autoindent)(\s*-?\}\})`)
)

// expander runs the templates in one spec.
type expander struct {
	functions func() template.FuncMap
	ran       bool
}

// expand runs the templates in the spec's subscription, operatorGroup and versions, and modifies spec in place. It
// reports whether there were any templates.
func expand(ctx context.Context, spec map[string]any, lookup Lookup) (templated bool, _ error) {
	e := expander{functions: func() template.FuncMap { return functions(ctx, lookup) }}
	var errs []error
	for _, field := range []string{"subscription", "operatorGroup", "versions"} {
		if value, set := spec[field]; set {
			value, err := e.value("spec."+field, value)
			spec[field], errs = value, append(errs, err)
		}
	}
	if versions, ok := spec["versions"].([]any); ok && len(versions) > 0 {
		spec["versions"] = flatten(versions)
	}
	return e.ran, errors.Join(errs...)
}

// flatten merges the nested lists that toLiteral produces. An empty result becomes one blank entry, which allows no
// version, because an empty list would allow every version.
func flatten(versions []any) []any {
	var flat []any
	for _, entry := range versions {
		switch entry := entry.(type) {
		case []any:
			flat = append(flat, flatten(entry)...)
		case nil:
		default:
			flat = append(flat, entry)
		}
	}
	if len(flat) == 0 {
		return []any{""}
	}
	return flat
}

// value expands the templates in every string below value. path locates value in error messages.
func (e *expander) value(path string, value any) (any, error) {
	var errs []error
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			expanded, err := e.value(path+"."+key, v[key])
			v[key], errs = expanded, append(errs, err)
		}
	case []any:
		for i := range v {
			expanded, err := e.value(fmt.Sprintf("%s[%d]", path, i), v[i])
			v[i], errs = expanded, append(errs, err)
		}
	case string:
		if strings.Contains(v, "{{") {
			e.ran = true
			expanded, err := e.run(v)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			return expanded, nil
		}
	}
	return value, errors.Join(errs...)
}

func (e *expander) run(text string) (any, error) {
	if strings.Contains(text, "{{hub") {
		return nil, errors.New("hub templates need an Open Cluster Management hub; write the value in their place")
	}
	parsed, err := template.New("").Funcs(e.functions()).Parse(withIndents(text))
	if err != nil {
		return nil, err
	}
	var output boundedText
	if err := parsed.Execute(&output, nil); err != nil {
		return nil, err
	}
	if strings.Contains(output.String(), "<no value>") {
		return nil, errors.New("the template refers to an object or a field that does not exist")
	}
	if !yieldsYAML.MatchString(text) {
		return output.String(), nil
	}
	var literal any
	if err := yaml.Unmarshal([]byte(output.String()), &literal); err != nil {
		return nil, fmt.Errorf("the template's output is not YAML: %w", err)
	}
	return literal, nil
}

// withIndents passes to each call of autoindent the indentation of the line that it is on.
func withIndents(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		width := min(len(line)-len(strings.TrimLeft(line, " ")), math.MaxUint8)
		lines.WriteString(autoindentCall.ReplaceAllString(line, fmt.Sprintf("${1} %d${2}", width)))
	}
	return lines.String()
}

// boundedText is a strings.Builder that fails once it would exceed maxOutput.
type boundedText struct{ strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxOutput {
		return 0, fmt.Errorf("the template yields more than %d KiB", maxOutput>>10)
	}
	return b.Builder.Write(p)
}
