package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

type argoHelm struct {
	ReleaseName, Namespace, KubeVersion string
	APIVersions, ValueFiles             []string
	Values                              string
	ValuesObject                        map[string]any
	Parameters                          []struct {
		Name, Value string
		ForceString bool
	}
	FileParameters                                                     []struct{ Name, Path string }
	IgnoreMissingValueFiles, SkipCRDs, SkipTests, SkipSchemaValidation bool
}

// valueFile returns a file of values. It is read late, because it may be at a URL or inside a chart's archive.
type valueFile func(context.Context, *chart.Chart) (manifest.File, error)

// helm prepares a source with a chart. The chart is at dir in from, or in a Helm repository if from is nil.
func (a application) helm(source applicationSource, from *files, dir string) (producer, error) {
	settings := *cmp.Or(source.Helm, &argoHelm{})
	address := chartAddress{repository: source.RepoURL, name: source.Chart, version: source.TargetRevision}
	var load chartLoader
	var err error
	if from == nil {
		load = a.remoteChart(address)
	} else {
		load, err = a.localChart(from, dir)
	}
	var valueFiles, parameterFiles []valueFile
	for _, name := range settings.ValueFiles {
		found, findErr := a.valueFiles(source, from, dir, name)
		if !errors.Is(findErr, fs.ErrNotExist) || !settings.IgnoreMissingValueFiles {
			valueFiles, err = append(valueFiles, found...), cmp.Or(err, findErr)
		}
	}
	for _, parameter := range settings.FileParameters {
		found, findErr := a.valueFiles(source, from, dir, parameter.Path)
		if findErr == nil && len(found) != 1 {
			findErr = fmt.Errorf("the file parameter %s must name one file that is not encrypted", parameter.Name)
		}
		parameterFiles, err = append(parameterFiles, found...), cmp.Or(err, findErr)
	}
	for i, parameter := range settings.Parameters {
		settings.Parameters[i].Value = a.expandVariables(source, parameter.Value)
	}
	a.declaresUnits = a.declaresUnits || mentionsSources(toJSON(settings))
	return func(ctx context.Context) (contents, error) {
		loaded, err := load(ctx)
		if err != nil {
			return contents{}, err
		}
		values, err := settings.values(ctx, loaded.Chart, valueFiles, parameterFiles)
		if err != nil {
			return contents{}, err
		}
		return a.renderHelm(ctx, settings, loaded, values)
	}, err
}

func (a application) renderHelm(
	ctx context.Context, settings argoHelm, loaded locatedChart, values chart.Values,
) (contents, error) {
	request := chart.Request{
		Values: values, SkipSchemaValidation: settings.SkipSchemaValidation,
		Name:      cmp.Or(settings.ReleaseName, a.unit.ID.Name),
		Namespace: cmp.Or(settings.Namespace, a.spec.Destination.Namespace, "default"),
	}
	request.Cluster.ExtraAPIs, request.Cluster.APIs.Kubernetes.Version = settings.APIVersions, settings.KubeVersion
	c, err := a.renderChart(ctx, loaded, request)
	if settings.SkipCRDs {
		c.crds = nil
	}
	if settings.SkipTests {
		c.hooks = slices.DeleteFunc(c.hooks,
			func(o *kube.Object) bool { return strings.Contains(o.GetAnnotations()[helmHook], "test") })
	}
	return c, err
}

// valueFiles finds the files that one entry of valueFiles or fileParameters stands for.
func (a application) valueFiles(source applicationSource, from *files, dir, name string) ([]valueFile, error) {
	if ref, rest, _ := strings.Cut(name, "/"); strings.HasPrefix(ref, "$") && !strings.Contains(ref, "ARGOCD_") {
		i := slices.IndexFunc(a.sources, func(s applicationSource) bool { return "$"+s.Ref == ref })
		if i < 0 {
			return nil, fmt.Errorf("%s needs a source with ref: %s", name, ref[1:])
		}
		var err error
		if from, err = a.files(a.sources[i]); err != nil {
			return nil, err
		}
		name = "/" + rest
	}
	switch name = a.expandVariables(source, name); {
	case manifest.IsURL(name):
		a.deferred = append(a.deferred, func(ctx context.Context) (string, error) {
			file, err := a.downloads.file(ctx, name)
			return sumOf(file.Data), err
		})
		return []valueFile{func(ctx context.Context, _ *chart.Chart) (manifest.File, error) {
			return a.downloads.file(ctx, name)
		}}, nil
	case strings.Contains(name, "://"):
		return nil, fmt.Errorf("the values %s need a Helm plugin, and opgrade runs no plugins", manifest.Name(name))
	case from == nil:
		return []valueFile{func(_ context.Context, loaded *chart.Chart) (manifest.File, error) {
			data, err := chartFile(loaded, fromRoot(name))
			return manifest.File{Name: name, Data: data}, err
		}}, nil
	case path.IsAbs(name):
		return a.readValueFiles(from, fromRoot(name))
	}
	return a.readValueFiles(from, path.Join(dir, name))
}

func (a application) readValueFiles(from *files, pattern string) ([]valueFile, error) {
	names := []string{pattern}
	if strings.ContainsAny(pattern, "*?[") {
		var err error
		if names, err = from.match(strings.ReplaceAll(pattern, "/**/", "{/,/**/}"), '/'); err != nil {
			return nil, err
		} else if len(names) == 0 {
			return nil, from.fault(pattern, fs.ErrNotExist)
		}
	}
	var found []valueFile
	for _, name := range names {
		file, err := a.read(from, name)
		if err != nil {
			return nil, err
		}
		if containsAny(file.data, sopsMark) {
			a.warn("The values in %s are encrypted, so the chart was rendered without them.", from.label(name))
			continue
		}
		a.declaresUnits = a.declaresUnits || mentionsSources(file.data)
		found = append(found, func(context.Context, *chart.Chart) (manifest.File, error) {
			return manifest.File{Name: from.label(name), Data: file.data}, nil
		})
	}
	return found, nil
}

// match returns the files whose names match a pattern. A star matches anything but the separators.
func (f *files) match(pattern string, separators ...rune) ([]string, error) {
	compiled, err := glob.Compile(pattern, separators...)
	if err != nil {
		return nil, fmt.Errorf("%s is not a pattern: %w", pattern, err)
	}
	anyDepth := len(separators) == 0 || strings.Contains(pattern, "**")
	names, err := f.walk(fixedFolder(pattern), func(name string, isLink bool) bool {
		return !isLink && (anyDepth || strings.Count(name, "/") < strings.Count(pattern, "/"))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return !compiled.Match(name) }), err
}

// values merges the files, the inline values and the parameters, as Helm does with the flags that Argo CD gives it.
func (h argoHelm) values(
	ctx context.Context, loaded *chart.Chart, valueFiles, parameterFiles []valueFile,
) (chart.Values, error) {
	inline := manifest.File{Name: "helm.values", Data: []byte(h.Values)}
	if h.ValuesObject != nil {
		inline.Data = toJSON(h.ValuesObject)
	}
	values := chart.Values{}
	readInline := func(context.Context, *chart.Chart) (manifest.File, error) { return inline, nil }
	for _, read := range append(valueFiles, readInline) {
		file, err := read(ctx, loaded)
		if errors.Is(err, fs.ErrNotExist) && h.IgnoreMissingValueFiles {
			continue
		} else if err != nil {
			return nil, err
		}
		parsed, err := chart.ParseValues(file)
		if err != nil {
			return nil, err
		}
		values = loader.MergeMaps(values, parsed)
	}
	if err := h.setParameters(values); err != nil {
		return nil, err
	}
	for i, read := range parameterFiles {
		file, err := read(ctx, loaded)
		if err != nil {
			return nil, err
		}
		name, text := h.FileParameters[i].Name, func([]rune) (any, error) { return string(file.Data), nil }
		if strvals.ParseIntoFile(name+"=file", values, text) != nil {
			return nil, fmt.Errorf("the file parameter %s does not fit the values before it", name)
		}
	}
	return values, nil
}

// setParameters applies the parameters with --set first, and those with --set-string after them.
func (h argoHelm) setParameters(values chart.Values) error {
	for i, set := range []func(string, chart.Values) error{strvals.ParseInto, strvals.ParseIntoString} {
		for _, parameter := range h.Parameters {
			value := parameter.Value
			if isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}"); !isList {
				value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
			}
			// Helm's error is left out, because it may quote the value.
			if parameter.ForceString == (i == 1) && set(parameter.Name+"="+value, values) != nil {
				return fmt.Errorf("the parameter %s is malformed, or does not fit the values before it", parameter.Name)
			}
		}
	}
	return nil
}
