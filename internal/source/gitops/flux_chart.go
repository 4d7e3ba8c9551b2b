package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/fluxcd/pkg/chartutil"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// helmChartSpec is the spec of a HelmChart, or of the template for one in a HelmRelease.
type helmChartSpec struct {
	Chart, Version           string
	SourceRef                sourceReference
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
}

// chartSource finds the source of a HelmRelease's chart. The spec is empty if the source is itself the chart.
func (d *draft) chartSource(release helmReleaseSpec) (fluxSource, helmChartSpec) {
	namespace, ref := d.unit.ID.Namespace, release.ChartRef
	switch {
	case (ref == nil) == (release.Chart == nil):
		return fluxSource{err: errors.New("it needs either spec.chart or spec.chartRef")}, helmChartSpec{}
	case ref == nil:
		return d.fluxSource(release.Chart.Spec.SourceRef, namespace), release.Chart.Spec
	}
	source := d.fluxSource(*ref, namespace)
	if ref.Kind != "HelmChart" || source.err != nil {
		return source, helmChartSpec{}
	}
	var spec helmChartSpec
	helmChart, _ := d.deployed(source.id) // fluxSource has found it.
	if err := decodeInto(helmChart.object.Object["spec"], &spec); err != nil {
		return fluxSource{err: about(source.id.String(), err)}, spec
	}
	return d.fluxSource(spec.SourceRef, source.id.Namespace), spec
}

// fluxChart returns the chart as Flux's source controller would package it.
func (d *draft) fluxChart(from fluxSource, spec helmChartSpec) (chartLoader, error) {
	switch {
	case from.err != nil:
		return nil, from.err
	case from.id.Kind == "OCIRepository" && spec.Chart == "":
		return d.artifactChart(from.artifact()), nil
	case from.id.Kind == "HelmRepository":
		at := chartAddress{repository: from.URL, name: spec.Chart, version: spec.Version, plainHTTP: from.Insecure}
		load := d.remoteChart(at)
		return func(ctx context.Context) (locatedChart, error) {
			loaded, err := load(ctx)
			if err != nil {
				return loaded, err
			}
			defaults, err := spec.defaults(func(name string) ([]byte, error) { return chartFile(loaded.Chart, name) })
			return loaded.with(loaded.Version(), defaults), err
		}, nil
	}
	source, err := d.sourceFiles(from)
	if err != nil {
		return nil, err
	}
	if from.id.Kind == externalArtifact {
		spec.Chart = source.chartFolder()
	}
	load, loadErr := d.localChart(source, fromRoot(spec.Chart))
	defaults, err := spec.defaults(func(name string) ([]byte, error) {
		file, err := d.read(source, name)
		return file.data, err
	})
	return func(ctx context.Context) (locatedChart, error) {
		loaded, err := load(ctx)
		if err != nil {
			return loaded, err
		}
		return loaded.with(loaded.Version(), defaults), nil
	}, cmp.Or(loadErr, err)
}

// defaults merges the valuesFiles, which replace the chart's values.yaml. It returns nil if there are none.
func (s helmChartSpec) defaults(read func(name string) ([]byte, error)) (chart.Values, error) {
	var merged chart.Values
	for _, name := range s.ValuesFiles {
		data, err := read(fromRoot(name))
		if errors.Is(err, fs.ErrNotExist) && s.IgnoreMissingValuesFiles {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("valuesFiles: %w", err)
		}
		values, err := chart.ParseValues(manifest.File{Name: name, Data: data})
		if err != nil {
			return nil, err
		}
		merged = chartutil.MergeMaps(merged, values)
	}
	return merged, nil
}

// artifactChart loads the chart in an OCIRepository. Flux adds the start of the artifact's digest to its version.
func (d *draft) artifactChart(at artifactAddress) chartLoader {
	d.deferred = append(d.deferred, func(ctx context.Context) (string, error) {
		pulled, err := d.downloads.pull(ctx, at)
		return pulled.sum, err
	})
	return func(ctx context.Context) (locatedChart, error) {
		pulled, err := d.downloads.pull(ctx, at)
		if err != nil {
			return locatedChart{}, err
		}
		loaded, err := d.archivedChart(at.String(), pulled.data)
		if err != nil {
			return locatedChart{}, err
		}
		address := chartAddress{repository: at.repository, plainHTTP: at.plainHTTP}
		located := locatedChart{loaded, address.helmArguments(cmp.Or(at.tag, loaded.Version()))}
		version, _, _ := strings.Cut(loaded.Version(), "+")
		return located.with(version+"+"+pulled.sum[:12], nil), nil
	}
}
