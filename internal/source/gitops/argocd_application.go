package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

const (
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
	argoHook           = "argocd.argoproj.io/hook"
)

type applicationSpec struct {
	Project        string
	Source         map[string]any
	Sources        []map[string]any
	SourceHydrator *struct{ DrySource map[string]any }
	Destination    struct{ Server, Name, Namespace string }
	SyncPolicy     struct {
		Automated *struct {
			Prune   bool
			Enabled *bool
		}
		SyncOptions []string
	}
}

type applicationSource struct {
	RepoURL, Path, TargetRevision, Chart, Ref string

	Helm      *argoHelm
	Kustomize *argoKustomize
	Directory *argoDirectory
	Plugin    *struct{ Name string }

	// fields are the source as written.
	fields map[string]any
}

// application is an Argo CD Application while it is being worked out.
type application struct {
	*draft
	spec    applicationSpec
	sources []applicationSource
}

func (d *draft) application() error {
	app := application{draft: d}
	if err := decodeInto(d.unit.Object.Object["spec"], &app.spec); err != nil {
		return err
	}
	app.setSettings()
	written := app.spec.Sources
	if hydrator := app.spec.SourceHydrator; hydrator != nil {
		written = []map[string]any{hydrator.DrySource}
	} else if len(written) == 0 {
		written = []map[string]any{app.spec.Source}
	}
	for _, fields := range written {
		source := applicationSource{fields: fields}
		if err := decodeInto(fields, &source); err != nil {
			return err
		}
		app.sources = append(app.sources, source)
	}
	var producers []producer
	needsChart := false
	for _, source := range app.sources {
		if source.Ref != "" && source.Path == "" && source.Chart == "" {
			continue
		}
		produce, isChart, err := app.producer(source)
		if d.fail(err); err != nil && source.Chart == "" && d.isOwn(source.RepoURL) {
			d.suspect(source.Path)
		}
		producers, needsChart = append(producers, produce), needsChart || isChart
	}
	d.declaresUnits = d.declaresUnits || !needsChart
	d.produce = func(ctx context.Context) (contents, error) { return app.combine(ctx, producers) }
	return nil
}

func (a application) setSettings() {
	u, policy, to := a.unit, a.spec.SyncPolicy, a.spec.Destination
	u.Automated = policy.Automated != nil && (policy.Automated.Enabled == nil || *policy.Automated.Enabled)
	u.Prune = u.Automated && policy.Automated.Prune
	u.SyncOptions, u.ServerSideApply = policy.SyncOptions, slices.Contains(policy.SyncOptions, "ServerSideApply=true")
	u.Cascade = slices.ContainsFunc(u.Object.GetFinalizers(),
		func(finalizer string) bool { return strings.HasPrefix(finalizer, resourcesFinalizer) })
	name := cmp.Or(to.Name, strings.TrimSuffix(to.Server, "/"), "in-cluster")
	if name != "in-cluster" && !strings.HasPrefix(name, "https://kubernetes.default") {
		u.Destination = manifest.Name(name)
	}
}

// combine joins the objects of all sources, and sets the hooks apart.
func (a application) combine(ctx context.Context, producers []producer) (contents, error) {
	all := contents{namespace: a.spec.Destination.Namespace}
	for _, produce := range producers {
		c, err := produce(ctx)
		if err != nil {
			return contents{}, err
		}
		if all.chart == "" {
			all.chart, all.chartVersion, all.appVersion, all.output = c.chart, c.chartVersion, c.appVersion, c.output
			all.template = c.template
		}
		for _, e := range slices.Concat(entriesOf(c.crds), c.entries, entriesOf(c.hooks)) {
			marks := e.object.GetAnnotations()
			isHook := marks[argoHook] != "" || marks[helmHook] != "" && marks[helmHook] != "crd-install"
			// A CRD that is marked as a hook is still what the instances are checked against.
			if isHook && (!kube.IsCRD(e.object) || marks[argoHook] == "Skip") {
				all.hooks = append(all.hooks, e.object)
			} else {
				all.entries = append(all.entries, e)
			}
		}
	}
	return all, nil
}

func (a application) files(source applicationSource) (*files, error) {
	switch {
	case source.RepoURL == "":
		return nil, errors.New("a source has no repoURL")
	case oci.IsRef(source.RepoURL):
		return a.downloads.artifactFiles(a.ctx, artifactAddress{repository: source.RepoURL}.at(source.TargetRevision))
	}
	return a.gitSource(source.RepoURL, source.TargetRevision)
}

// producer chooses the tool for a source as Argo CD does: by the source's settings, or else by the files at its path.
func (a application) producer(source applicationSource) (produce producer, isChart bool, err error) {
	if source.Plugin != nil {
		return nil, false, pluginError(source)
	}
	if source.Chart != "" {
		produce, err = a.helm(source, nil, "")
		return produce, true, err
	}
	from, err := a.files(source)
	if err != nil {
		return nil, false, err
	}
	dir, err := from.folder(fromRoot(source.Path))
	if err == nil {
		source, err = a.withOverrides(source, from, dir)
	}
	var entries []entry
	switch {
	case err != nil:
	case source.Plugin != nil:
		err = pluginError(source)
	case source.Helm != nil || source.Kustomize == nil && source.Directory == nil && from.isChart(dir):
		produce, err = a.helm(source, from, dir)
		return produce, true, err
	case source.Kustomize != nil || source.Directory == nil && from.kustomizationFile(dir) != "":
		entries, err = a.kustomize(source, from, dir)
	default:
		entries, err = a.directory(*cmp.Or(source.Directory, &argoDirectory{}), from, dir)
	}
	return func(context.Context) (contents, error) { return contents{entries: entries}, nil }, false, err
}

func pluginError(source applicationSource) error {
	return fmt.Errorf("it needs the config management plugin %s, and opgrade runs no plugins",
		cmp.Or(source.Plugin.Name, "that Argo CD discovers"))
}

// withOverrides merges the .argocd-source files of a folder into its source, and drops the settings that are empty.
func (a application) withOverrides(source applicationSource, from *files, dir string) (applicationSource, error) {
	merged := toJSON(source.fields)
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.unit.ID.Name + ".yaml"} {
		name = path.Join(dir, name)
		file, err := a.read(from, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return source, err
		}
		documents, err := parseDocuments(from.label(name), file.data)
		if err != nil {
			return source, err
		}
		for _, patch := range documents {
			if merged, err = jsonpatch.MergePatch(merged, toJSON(patch)); err != nil {
				return source, from.fault(name, errors.New("not a map of a source's settings"))
			}
		}
	}
	var result applicationSource
	if err := decodeInto(json.RawMessage(merged), &result); err != nil {
		return source, err
	}
	source.Helm, source.Kustomize = nilIfZero(result.Helm), nilIfZero(result.Kustomize)
	source.Directory, source.Plugin = nilIfZero(result.Directory), result.Plugin
	return source, nil
}

func nilIfZero[T any](settings *T) *T {
	if settings == nil || reflect.ValueOf(*settings).IsZero() {
		return nil
	}
	return settings
}

// expandVariables replaces the variables of Argo CD's build environment. As there, an unknown one is empty.
func (a application) expandVariables(source applicationSource, text string) string {
	return os.Expand(text, func(name string) string {
		value, known := map[string]string{
			"$":                                 "$",
			"ARGOCD_APP_NAME":                   a.unit.ID.Name,
			"ARGOCD_APP_NAMESPACE":              a.spec.Destination.Namespace,
			"ARGOCD_APP_PROJECT_NAME":           a.spec.Project,
			"ARGOCD_APP_SOURCE_PATH":            source.Path,
			"ARGOCD_APP_SOURCE_REPO_URL":        source.RepoURL,
			"ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
		}[name]
		if !known && (strings.HasPrefix(name, "ARGOCD_") || strings.HasPrefix(name, "KUBE_")) {
			a.warn("The value of $%s is not known before a sync.", name)
			return "unknown"
		}
		return value
	})
}
