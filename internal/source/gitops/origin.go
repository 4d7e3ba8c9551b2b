package gitops

import (
	"context"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
)

// maxPrintedValues limits the bytes of values in a printed command.
const maxPrintedValues = 500

// Origin says how a user in the repository's root gets one of the unit's ConfigMaps. The result is a file or a
// kustomization's folder, or else a command that prints the ConfigMap. Both are empty if there is no such way.
func (r *Rendered) Origin(ctx context.Context, configMap *kube.Object) (name, command string) {
	switch at, isWritten := r.Positions[configMap]; {
	case isWritten && manifest.IsKustomization(at.File):
		return "./" + path.Dir(at.File), ""
	case isWritten:
		return "./" + at.File, ""
	case r.template != nil:
		return "", r.template.command(ctx, configMap)
	}
	return "", ""
}

// locatedChart is a chart, with the arguments by which Helm finds it. It has none if Helm cannot.
type locatedChart struct {
	*chart.Chart
	arguments []string
}

func (c locatedChart) with(version string, defaults chart.Values) locatedChart {
	c.Chart = c.With(version, defaults)
	return c
}

// helmArguments returns the arguments by which Helm finds one version of the chart.
func (a chartAddress) helmArguments(version string) []string {
	u, err := parseURL(a.repository)
	switch {
	case err != nil || strings.HasPrefix(a.name, "-"): // Helm would take such a name for a flag.
		return nil
	case u.Scheme != "oci":
		return []string{a.name, "--repo", manifest.Name(a.repository), "--version", version}
	}
	arguments := []string{"oci://" + path.Join(u.Host, u.Path, a.name), "--version", version}
	if a.plainHTTP {
		arguments = append(arguments, "--plain-http")
	}
	return arguments
}

// helmTemplate is a render that `helm template` can repeat.
type helmTemplate struct {
	request   chart.Request
	arguments []string
	// mayHoldSecrets is true if a value may come from a Secret, or go into one.
	mayHoldSecrets bool
	limit          *timeLimit
}

// command returns the command that prints a ConfigMap of the chart. It has the unit's values only if it needs them,
// and a placeholder for values that cannot be printed.
func (t *helmTemplate) command(ctx context.Context, configMap *kube.Object) string {
	words := slices.Concat([]string{"helm", "template", t.request.Name}, t.arguments)
	switch values := t.request.Values; {
	case t.rendersByDefault(ctx, configMap):
	case t.mayHoldSecrets || len(toJSON(values)) > maxPrintedValues:
		words = append(words, "-f", "VALUES")
	default:
		for _, key := range slices.Sorted(maps.Keys(values)) {
			words = append(words, "--set-json", strings.ReplaceAll(key, ".", `\.`)+"="+string(toJSON(values[key])))
		}
	}
	for i, word := range words {
		words[i] = text.Shell(word)
	}
	return strings.Join(words, " ")
}

func (t *helmTemplate) rendersByDefault(ctx context.Context, configMap *kube.Object) bool {
	request := t.request
	request.Values = nil
	output, err := within(ctx, t.limit, func() (*chart.Output, error) { return request.Run(ctx) })
	return err == nil && slices.ContainsFunc(output.Objects, func(o *kube.Object) bool {
		return kube.TypeOf(o) == kube.ConfigMap && reflect.DeepEqual(o.Object["data"], configMap.Object["data"])
	})
}
