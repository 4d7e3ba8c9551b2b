package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

const helmHook = "helm.sh/hook"

// chartLoader returns a chart. It may download the chart or its dependencies.
type chartLoader func(context.Context) (locatedChart, error)

// mentionsSources reports whether a chart's files or values are likely to declare units or their sources. Such a chart
// is rendered during discovery, because a unit that it declares may have changed even if the chart has not.
func mentionsSources(data []byte) bool {
	return containsAny(data, "repoURL", "sourceRef", "toolkit.fluxcd.io/v", "kind: Application")
}

func (d *draft) remoteChart(at chartAddress) chartLoader {
	d.willDownloadChart(at)
	return func(ctx context.Context) (locatedChart, error) {
		archive, err := d.downloads.chart(ctx, at)
		if err != nil {
			return locatedChart{}, err
		}
		loaded, err := d.archivedChart(at.String(), archive)
		if err != nil {
			return locatedChart{}, err
		}
		return locatedChart{loaded, at.helmArguments(loaded.Version())}, nil
	}
}

func (e *Expander) archivedChart(name string, archive []byte) (*chart.Chart, error) {
	return e.charts.Get(name+sumOf(archive), func() (*chart.Chart, error) { return chart.FromArchive(name, archive) })
}

func chartFile(c *chart.Chart, name string) ([]byte, error) {
	data, found := c.File(name)
	if !found {
		return nil, fmt.Errorf("%s in %s: %w", name, c.Source, fs.ErrNotExist)
	}
	return data, nil
}

// chartFolder is a chart in a source, with the dependencies that are still to be downloaded.
type chartFolder struct {
	files []manifest.File
	// sums identifies the content of files.
	sums []string
	// missing holds each dependency by the name that its archive will have among the files.
	missing map[string]chartAddress
	// lacksDependencies is true if charts/ lacks a dependency, even one that is elsewhere in the source.
	lacksDependencies bool
}

// localChart reads a chart's folder or archive at once, and leaves parsing it and downloading to the loader.
func (d *draft) localChart(source *files, name string) (chartLoader, error) {
	label := source.label(name)
	var arguments []string
	if source.origin == "" {
		arguments = []string{"./" + name}
	}
	if source.hasFile(name) {
		file, err := d.read(source, name)
		return func(context.Context) (locatedChart, error) {
			loaded, err := d.archivedChart(label, file.data)
			return locatedChart{loaded, arguments}, err
		}, err
	}
	folder := &chartFolder{missing: map[string]chartAddress{}}
	if err := d.readChart(folder, source, name, ""); err != nil {
		d.suspect(name)
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(folder.missing)) {
		d.willDownloadChart(folder.missing[name])
	}
	if arguments != nil && folder.lacksDependencies {
		arguments = append(arguments, "--dependency-update")
	}
	return func(ctx context.Context) (locatedChart, error) {
		loaded, err := d.charts.Get(digestOf(label, folder.sums), func() (*chart.Chart, error) {
			all := slices.Clone(folder.files)
			for _, name := range slices.Sorted(maps.Keys(folder.missing)) {
				archive, err := d.downloads.chart(ctx, folder.missing[name])
				if err != nil {
					return nil, fmt.Errorf("%s depends on %w", label, err)
				}
				all = append(all, manifest.File{Name: name, Data: archive})
			}
			return chart.FromFiles(label, all)
		})
		return locatedChart{loaded, arguments}, err
	}, nil
}

// readChart adds the files of the chart in dir to folder, with prefix before their names.
func (d *draft) readChart(folder *chartFolder, source *files, dir, prefix string) error {
	dir, err := source.folder(dir)
	if err != nil {
		return err
	}
	if !source.isChart(dir) {
		return source.fault(dir, errors.New("not a Helm chart, since it has no Chart.yaml"))
	}
	if strings.Count(prefix, "charts/") > maxNesting || len(folder.files) > maxFiles {
		return source.fault(dir, errors.New("the chart depends on itself, or on too many others"))
	}
	ignored, err := d.helmIgnore(source, dir)
	if err != nil {
		return err
	}
	relative := func(name string) string { return strings.TrimPrefix(name, dir+"/") }
	names, err := source.walk(dir, func(name string, _ bool) bool { return !ignored(relative(name), true) })
	if err != nil {
		return err
	}
	var own []manifest.File
	for _, name := range names {
		if ignored(relative(name), false) {
			continue
		}
		file, err := d.read(source, name)
		if err != nil {
			return err
		}
		own = append(own, manifest.File{Name: relative(name), Data: file.data})
		folder.files = append(folder.files, manifest.File{Name: prefix + relative(name), Data: file.data})
		folder.sums = append(folder.sums, prefix+relative(name), file.sum)
		d.declaresUnits = d.declaresUnits || manifest.IsManifest(name) && mentionsSources(file.data)
	}
	return d.addDependencies(folder, source, dir, prefix, own)
}

// helmIgnore returns the test for the files and folders that the chart in dir leaves out.
func (d *draft) helmIgnore(source *files, dir string) (func(name string, isDir bool) bool, error) {
	name := path.Join(dir, ignore.HelmIgnore)
	file, err := d.read(source, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(file.data))
	if err != nil {
		return nil, source.fault(name, err)
	}
	rules.AddDefaults()
	return func(name string, isDir bool) bool { return rules.Ignore(name, fileKind{isDir: isDir}) }, nil
}

// fileKind answers the only question that Helm's ignore rules ask about a file.
type fileKind struct {
	os.FileInfo
	isDir bool
}

func (k fileKind) IsDir() bool { return k.isDir }

type dependency struct{ Name, Version, Repository string }

// addDependencies does what `helm dependency build` does for the dependencies that are not in charts/.
func (d *draft) addDependencies(folder *chartFolder, source *files, dir, prefix string, own []manifest.File) error {
	wanted, err := dependenciesIn(own, "Chart.yaml", "requirements.yaml")
	if err != nil {
		return source.fault(dir, err)
	}
	locked, _ := dependenciesIn(own, "Chart.lock", "requirements.lock") // Without a lock, the ranges are used.
	added := map[dependency]bool{}
	for i, dep := range wanted {
		if added[dep] || dep.Repository == "" || dep.isAmong(own) {
			continue
		}
		added[dep], folder.lacksDependencies = true, true
		place := fmt.Sprintf("%scharts/%s-%d", prefix, path.Base(dep.Name), i)
		if relative, isLocal := strings.CutPrefix(dep.Repository, "file://"); isLocal && path.IsAbs(relative) {
			return source.fault(relative, errOutside)
		} else if isLocal {
			if err := d.readChart(folder, source, path.Join(dir, relative), place+"/"); err != nil {
				return err
			}
			continue
		}
		if !strings.Contains(dep.Repository, "://") {
			return source.fault(dir, fmt.Errorf("the dependency %s needs a URL as its repository", dep.Name))
		}
		for _, lock := range locked {
			if _, err := chart.Choose([]string{lock.Version}, dep.Version); err == nil && lock.Name == dep.Name {
				dep.Version = lock.Version
			}
		}
		folder.missing[place+".tgz"] = chartAddress{repository: dep.Repository, name: dep.Name, version: dep.Version}
	}
	return nil
}

// isAmong reports whether a chart's own files hold the dependency, as a folder or as an archive of a fitting version.
func (dep dependency) isAmong(own []manifest.File) bool {
	return slices.ContainsFunc(own, func(file manifest.File) bool {
		version, named := strings.CutPrefix(file.Name, "charts/"+dep.Name+"-")
		if version, isArchive := strings.CutSuffix(version, ".tgz"); named && isArchive {
			_, err := chart.Choose([]string{version}, cmp.Or(dep.Version, "*"))
			return err == nil
		}
		return file.Name == "charts/"+dep.Name+"/Chart.yaml"
	})
}

func dependenciesIn(own []manifest.File, names ...string) ([]dependency, error) {
	var all []dependency
	for _, file := range own {
		if !slices.Contains(names, file.Name) || !containsAny(file.Data, "dependencies") {
			continue
		}
		var listed struct{ Dependencies []dependency }
		if yaml.Unmarshal(file.Data, &listed) != nil {
			return nil, fmt.Errorf("the dependencies in %s are malformed; `helm lint` says more", file.Name)
		}
		all = append(all, listed.Dependencies...)
	}
	return all, nil
}

// renderChart renders as `helm template` does, so lookup finds nothing.
func (d *draft) renderChart(ctx context.Context, loaded locatedChart, request chart.Request) (contents, error) {
	request.Chart = loaded.Chart
	request.Cluster.APIs.Kinds, request.Cluster.APIs.Down = d.apis.Kinds, d.apis.Down
	if request.Cluster.APIs.Kubernetes.Version == "" {
		request.Cluster.APIs.Kubernetes = d.apis.Kubernetes
	}
	request.DownloadSchema = d.downloads.file
	return within(ctx, d.limit, func() (contents, error) { return d.runChart(ctx, request, loaded.arguments) })
}

// runChart renders a chart without a time limit. arguments are those by which Helm finds the chart.
func (d *draft) runChart(ctx context.Context, request chart.Request, arguments []string) (contents, error) {
	output, err := request.Run(ctx)
	if err != nil {
		return contents{}, err
	}
	parts, err := output.Repeatable(ctx).Parts()
	c := contents{
		entries: entriesOf(parts.Templates), crds: parts.CRDs, hooks: parts.Hooks, namespace: request.Namespace,
		chart: request.Chart.Name(), chartVersion: request.Chart.Version(), appVersion: output.Chart.AppVersion(),
		output: output,
	}
	if arguments != nil {
		isSecret := func(o *kube.Object) bool { return kube.TypeOf(o) == kube.Secret }
		c.template = &helmTemplate{
			request: request, arguments: arguments, limit: d.limit,
			mayHoldSecrets: len(d.secrets) > 0 || slices.ContainsFunc(c.all(), isSecret),
		}
	}
	return c, err
}
