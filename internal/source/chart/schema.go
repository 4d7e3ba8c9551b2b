package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
)

// validate checks the merged values against the schemas of the chart and its subcharts. It uses the library that Helm
// uses, but not through Helm, whose messages quote the values and whose schemas may read any local file.
func validate(load schemaLoader, c *helmchart.Chart, values Values) error {
	problems, err := schemaProblems(load, c, values, nil)
	if err != nil || len(problems) == 0 {
		return err
	}
	slices.Sort(problems)
	return fmt.Errorf("the values do not fit the chart's schema:\n%s\n"+
		"correct them with -f or --set; --set KEY=null drops a value that the previous revision had",
		strings.Join(text.Shorten(slices.Compact(problems), maxPaths), "\n"))
}

func schemaProblems(load schemaLoader, c *helmchart.Chart, values Values, at valuePath) ([]string, error) {
	var problems []string
	if c.Schema != nil {
		schema, err := compileSchema(load, c.Schema)
		if err != nil {
			return nil, fmt.Errorf("%s/values.schema.json is broken: %w; --skip-schema-validation ignores it",
				c.ChartFullPath(), err)
		}
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
			problems = describe(invalid, at)
		}
	}
	for _, sub := range c.Dependencies() {
		if within, ok := values[sub.Name()].(Values); ok {
			found, err := schemaProblems(load, sub, within, at.child(sub.Name()))
			if err != nil {
				return nil, err
			}
			problems = append(problems, found...)
		}
	}
	return problems, nil
}

func compileSchema(load schemaLoader, data []byte) (*jsonschema.Schema, error) {
	const url = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(load)
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

type schemaLoader func(ref string) (any, error)

func (l schemaLoader) Load(ref string) (any, error) { return l(ref) }

// loadSchema resolves a $ref that points outside the chart's schema.
func (r Request) loadSchema(ctx context.Context, ref string) (any, error) {
	switch {
	case strings.HasPrefix(ref, "urn:"):
		return true, nil // Helm cannot resolve a URN either, and accepts any value.
	case !manifest.IsURL(ref):
		return nil, errors.New("a chart's schema may not read local files")
	}
	download := r.DownloadSchema
	if download == nil {
		download = manifest.Reader{}.File
	}
	file, err := download(ctx, ref)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(file.Data))
}

// describe returns one line for each rule that is broken. The lines quote the schema, and never a value.
func describe(invalid *jsonschema.ValidationError, chart valuePath) []string {
	at := slices.Concat(chart, invalid.InstanceLocation)
	var lines []string
	problem := ""
	switch rule := invalid.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, key := range rule.Properties {
			lines = append(lines, at.child(key).String()+": the chart has no such value")
		}
		return lines
	case *kind.Required:
		for _, key := range rule.Missing {
			lines = append(lines, at.child(key).String()+": must be set")
		}
		return lines
	case *kind.AnyOf, *kind.OneOf:
		problem = "must fit one of the forms that the schema allows"
	case *kind.Type, *kind.Enum, *kind.Const:
		problem = rule.LocalizedString(message.NewPrinter(language.English))
	case *kind.Pattern:
		problem = "must match " + rule.Want
	case *kind.Format:
		problem = "must have the format " + rule.Want
	case *kind.Minimum:
		problem = "must be at least " + rule.Want.RatString()
	case *kind.Maximum:
		problem = "must be at most " + rule.Want.RatString()
	default:
		for _, cause := range invalid.Causes {
			lines = append(lines, describe(cause, chart)...)
		}
		if len(lines) > 0 {
			return lines
		}
		problem = strings.TrimSpace("is not allowed by the schema's rule " + strings.Join(rule.KeywordPath(), "/"))
	}
	if len(at) == 0 {
		return []string{"the values as a whole: " + problem}
	}
	return []string{at.String() + ": " + problem}
}
