// Package chart finds, loads and renders Helm charts with Helm's own SDK. Start with Open, which returns a Chart, and
// Request.Run, which renders it. The package never writes to a cluster or to Helm's folders. Its errors name the paths
// of values, but never quote one, since any value may be secret.
package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
)

// Chart is a loaded chart with all of its subcharts. It never changes, and may be rendered many times.
type Chart struct {
	// Source says where the chart came from, without credentials.
	Source string
	// Origin is set for a chart from a repository or a registry.
	Origin source.Origin

	helm *helmchart.Chart
	// siblings describes every version of the chart in its repository. It is empty for a chart from anywhere else.
	siblings []*helmchart.Metadata
}

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.helm.Name() }

// Version returns the chart's own version, which need not be the operator's.
func (c *Chart) Version() string { return c.helm.Metadata.Version }

// Load reads a chart from a folder or an archive.
func Load(path string) (*Chart, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w; give the chart's folder or archive", manifest.Name(path), errors.Unwrap(err))
	case !info.IsDir() && info.Size() > manifest.MaxSize:
		return nil, fmt.Errorf("%s: %w", path, manifest.TooLargeError{Limit: manifest.MaxSize})
	case !info.IsDir():
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return FromArchive(path, data)
	case !hasFile(path, "Chart.yaml"):
		return nil, fmt.Errorf("%s: not a Helm chart; give the folder that holds Chart.yaml", path)
	}
	loaded, err := loader.LoadDir(path)
	return newChart(path, loaded, err)
}

func hasFile(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

// FromArchive loads a packaged chart. The name identifies it in errors.
func FromArchive(name string, data []byte) (*Chart, error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, fmt.Errorf("%s: not a Helm chart; give a chart's folder, or the .tgz that helm package writes", name)
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(data))
	return newChart(name, loaded, err)
}

// newChart takes the results of one of Helm's loaders, and checks that the chart can be installed.
func newChart(name string, loaded *helmchart.Chart, err error) (*Chart, error) {
	if err != nil {
		return nil, fmt.Errorf("%s: the chart is broken: %w; `helm lint` says more", name, err)
	}
	switch metadata := loaded.Metadata; {
	case metadata.APIVersion != helmchart.APIVersionV1 && metadata.APIVersion != helmchart.APIVersionV2:
		return nil, fmt.Errorf("%s: Chart.yaml has apiVersion %s, and opgrade reads only v1 and v2", name,
			metadata.APIVersion)
	case metadata.Type == "library":
		return nil, fmt.Errorf("%s: a library chart cannot be installed; give a chart that uses it", name)
	}
	if missing := missingSubcharts(loaded); len(missing) > 0 {
		return nil, fmt.Errorf("%s: Chart.yaml lists subcharts that are not in charts/: %s; "+
			"run `helm dependency build %s`", name, strings.Join(missing, ", "), text.Shell(name))
	}
	return &Chart{Source: name, helm: loaded}, nil
}

func missingSubcharts(c *helmchart.Chart) []string {
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	return missing
}

// clone copies the parts of a chart that Helm changes when it applies conditions, aliases and imports. It also sorts
// the subcharts, which Helm's loader returns in a random order.
func clone(c *helmchart.Chart) *helmchart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata = &metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	var subcharts []*helmchart.Chart
	for _, sub := range c.Dependencies() {
		subcharts = append(subcharts, clone(sub))
	}
	slices.SortFunc(subcharts, func(a, b *helmchart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	})
	copied.SetDependencies(subcharts...)
	return &copied
}

// FromFiles loads a chart from files whose names are relative to the chart's folder.
func FromFiles(name string, files []manifest.File) (*Chart, error) {
	buffered := make([]*archive.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: bytes.TrimPrefix(file.Data, []byte("\uFEFF"))}
		if file.Name == "values.yaml" {
			if _, err := ParseValues(file); err != nil { // Helm's own error may quote a value.
				return nil, fmt.Errorf("%s/%w", name, err)
			}
		}
	}
	loaded, err := loader.LoadFiles(buffered)
	return newChart(name, loaded, err)
}

// File returns the content of one of the chart's files.
func (c *Chart) File(name string) (data []byte, found bool) {
	for _, file := range slices.Backward(c.helm.Raw) {
		if file.Name == name {
			return file.Data, true
		}
	}
	return nil, false
}

// With returns a copy of the chart with another version. Unless defaults is nil, it replaces the chart's values.yaml.
func (c *Chart) With(version string, defaults Values) *Chart {
	copied := *c
	copied.helm = clone(c.helm)
	copied.helm.Metadata.Version = version
	if defaults != nil {
		copied.helm.Values = defaults
	}
	return &copied
}
