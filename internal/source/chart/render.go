package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Request is everything that decides what a chart renders.
type Request struct {
	Chart *Chart
	// Values are the values given on this command line.
	Values Values
	// Previous is nil for an install.
	Previous *Previous
	Mode     Mode

	// Name and Namespace are those of the Helm release.
	Name, Namespace string
	// Revision is the number of the new revision. Zero means 1.
	Revision  int
	IsUpgrade bool

	Cluster              Cluster
	SkipSchemaValidation bool
	// DownloadSchema, if set, replaces the download of each URL that the chart's schema refers to.
	DownloadSchema func(ctx context.Context, url string) (manifest.File, error)
}

// Run renders the chart. A chart may draw random values, so a plan calls Run once and keeps the result.
func (r Request) Run(ctx context.Context) (*Output, error) {
	output, err := r.run(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Chart.Source, err)
	}
	return output, nil
}

// Render makes a Request a source.Source. The environment supplies the namespace if the request has none.
func (r Request) Render(ctx context.Context, env source.Environment) (source.Rendered, error) {
	r.Namespace = cmp.Or(r.Namespace, env.Namespace)
	output, err := r.Run(ctx)
	if err != nil {
		return source.Rendered{}, err
	}
	return output.Render(ctx, env)
}

func (r Request) run(ctx context.Context) (*Output, error) {
	if err := chartutil.ValidateReleaseName(r.Name); err != nil {
		return nil, fmt.Errorf("%q cannot be the name of a Helm release; "+
			"use at most 53 lower-case letters, digits, dots and hyphens", r.Name)
	}
	e := &renderer{Request: r, lookups: lookups{cluster: r.Cluster, answers: map[kube.Address]map[string]any{}}}
	var err error
	if e.capabilities, err = r.Cluster.capabilities(); err != nil {
		return nil, err
	}
	needed, version := r.Chart.helm.Metadata.KubeVersion, &e.capabilities.KubeVersion
	if needed != "" && !chartutil.IsCompatibleRange(needed, version.String()) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, and this is %s; "+
			"choose another version of the chart, or upgrade the cluster first", needed, version.Version)
	}
	var values Values
	if values, e.defaults, err = r.Mode.combine(r.Values, r.Previous); err != nil {
		return nil, err
	}
	return e.output(ctx, values)
}

// renderer renders one request, possibly several times with different values.
type renderer struct {
	Request
	capabilities *common.Capabilities
	// defaults replaces the chart's values.yaml unless it is nil.
	defaults Values
	lookups  lookups
}

func (e *renderer) output(ctx context.Context, values Values) (*Output, error) {
	prepared, top, err := e.prepare(values)
	if err != nil {
		return nil, e.hideValues(err, values)
	}
	if !e.SkipSchemaValidation {
		merged, _ := top["Values"].(common.Values)
		load := func(ref string) (any, error) { return e.loadSchema(ctx, ref) }
		if err := validate(load, prepared, merged); err != nil {
			return nil, err
		}
	}
	output := &Output{Chart: prepared, Values: values, renderer: e}
	files, err := e.execute(ctx, prepared, top, watchedFunctions(&output.Random))
	if err == nil {
		err = output.fill(files)
	}
	return output, e.hideValues(err, values)
}

// repeatable renders the templates with fixed results in place of random ones, and without checking the schema.
func (e *renderer) repeatable(ctx context.Context, values Values, seed int) (*helmchart.Chart, map[string]string, error) {
	prepared, top, err := e.prepare(values)
	if err != nil {
		return nil, nil, err
	}
	files, err := e.execute(ctx, prepared, top, fixedFunctions(seed))
	return prepared, files, err
}

// prepare returns the chart with only its enabled subcharts, and the data that templates see as the dot.
func (e *renderer) prepare(values Values) (*helmchart.Chart, common.Values, error) {
	prepared := clone(e.Chart.helm)
	if e.defaults != nil {
		prepared.Values = e.defaults
	}
	if err := chartutil.ProcessDependencies(prepared, values); err != nil {
		return nil, nil, fmt.Errorf("passing values to the subcharts: %w", err)
	}
	top, err := util.ToRenderValuesWithSchemaValidation(prepared, values, common.ReleaseOptions{
		Name: e.Name, Namespace: e.Namespace, Revision: max(e.Revision, 1),
		IsUpgrade: e.IsUpgrade, IsInstall: !e.IsUpgrade,
	}, e.capabilities, true)
	if err != nil {
		return nil, nil, fmt.Errorf("merging the values with the chart's defaults: %w", err)
	}
	return prepared, top, nil
}

// execute returns the text of each template by its path. The functions in overrides replace Helm's.
func (e *renderer) execute(
	ctx context.Context, prepared *helmchart.Chart, top common.Values, overrides template.FuncMap,
) (map[string]string, error) {
	functions := template.FuncMap{"lookup": func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return e.lookups.lookup(ctx, apiVersion, kind, namespace, name)
	}}
	maps.Copy(functions, overrides)
	files, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, prepared, top)
	if err != nil {
		return nil, fmt.Errorf("the chart does not render: %w", err)
	}
	return files, nil
}

// hideValues removes the user's values, and the Secrets that templates have read, from an error. Templates and their
// functions can put any of them there.
func (e *renderer) hideValues(err error, values Values) error {
	if err == nil {
		return nil
	}
	return e.secretValues(values).HideIn(err)
}

// secretValues returns the user's values, and those of the Secrets that templates have read.
func (e *renderer) secretValues(values Values) kube.SecretValues {
	secrets := kube.SecretValuesOf(e.lookups.secrets)
	var add func(value any)
	add = func(value any) {
		switch v := value.(type) {
		case Values:
			for _, child := range v {
				add(child)
			}
		case []any:
			for _, child := range v {
				add(child)
			}
		case string:
			if v != e.Chart.Name() { // Every template's path starts with the chart's name.
				secrets.Add(v)
			}
		case int64, float64:
			secrets.Add(fmt.Sprint(v))
		}
	}
	add(values)
	return secrets
}
