package olm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// chartHeader starts the Chart.yaml that WriteChart writes, and marks a folder that it may overwrite.
const chartHeader = "# Written by `opgrade olm manifests --chart`."

// WriteChart writes a release of OLM as a Helm chart. The folder must be new, be empty, or hold such a chart already.
func WriteChart(r source.Release, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	existing, _ := os.ReadFile(filepath.Join(folder, "Chart.yaml")) // A folder without one is refused below.
	if len(entries) > 0 && !bytes.Contains(existing, []byte(chartHeader)) {
		return fmt.Errorf("%s holds files that opgrade did not write; give a new or empty folder", folder)
	}
	files, err := chartFiles(r)
	if err != nil {
		return err
	}
	earlier, _ := fs.Glob(os.DirFS(folder), "crds/olm-*.yaml") // Glob fails only for a malformed pattern.
	for _, name := range earlier {
		if err := os.Remove(filepath.Join(folder, name)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(files[name]), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// chartFiles returns the chart's files by path. The CRDs cannot be templates, because the release also has instances
// of them, and Helm refuses a template whose kind the cluster does not serve yet.
func chartFiles(r source.Release) (map[string]string, error) {
	const templates = "templates/olm.yaml"
	files := map[string]string{
		"Chart.yaml": fmt.Sprintf("%s\napiVersion: v2\nname: olm\ndescription: The Operator Lifecycle Manager\n"+
			"version: %s\nappVersion: %s\n", chartHeader, strings.TrimPrefix(r.Version, "v"), r.Version),
	}
	needed, defined := map[string]bool{}, kube.Definitions(r.Objects)
	for _, o := range r.Objects {
		if crd := defined[kube.IDOf(o).GroupKind()]; crd != nil {
			needed[crd.GetName()] = true
		}
	}
	for _, o := range ForGit(r) {
		if kube.TypeOf(o) == kube.Namespace {
			// Deleting these namespaces would delete the operators that OLM installed there.
			o = annotated(o, "helm.sh/resource-policy", "keep")
		}
		data, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kube.IDOf(o), err)
		}
		escaped := "---\n" + strings.ReplaceAll(string(data), "{{", `{{ "{{" }}`)
		switch kube.TypeOf(o) {
		case kube.CRD:
			// Helm creates the files of crds/ one by one, and Helm 4.2.0 does not wait until the last is served. The
			// CRDs that the templates need therefore come first.
			order := 2
			if needed[o.GetName()] {
				order = 1
			}
			files[fmt.Sprintf("crds/olm-%d-%s.yaml", order, url.PathEscape(o.GetName()))] = string(data)
		case kube.Namespace:
			// The namespace of Helm's record exists before the chart is installed, and Helm would refuse to take it over.
			files[templates] += fmt.Sprintf("{{ if ne .Release.Namespace %q -}}\n%s{{ end -}}\n", o.GetName(), escaped)
		default:
			files[templates] += escaped
		}
	}
	return files, nil
}
