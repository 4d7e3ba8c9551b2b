package olm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// chartHeader starts the Chart.yaml that WriteChart writes, and marks a folder that it may overwrite.
const chartHeader = "# Written by `opgrade olm manifests --chart`."

// WriteChart writes a release of OLM as a Helm chart. The folder must be new, be empty, or hold such a chart already.
// The files have the same names in every release, so none of an earlier release is left behind.
func WriteChart(r source.Release, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	existing, _ := os.ReadFile(filepath.Join(folder, "Chart.yaml")) // A folder without one is refused below.
	if len(entries) > 0 && !bytes.Contains(existing, []byte(chartHeader)) {
		return fmt.Errorf("%s holds files that opgrade did not write; give a new or empty folder", folder)
	}
	crds, templates, err := chartDocuments(r)
	if err != nil {
		return err
	}
	metadata := fmt.Sprintf("%s\napiVersion: v2\nname: olm\ndescription: The Operator Lifecycle Manager\n"+
		"version: %s\nappVersion: %s\n", chartHeader, strings.TrimPrefix(r.Version, "v"), r.Version)
	for _, file := range []struct{ name, content string }{
		{"Chart.yaml", metadata}, {"crds/crds.yaml", crds}, {"templates/olm.yaml", templates},
	} {
		path := filepath.Join(folder, file.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(file.content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// chartDocuments returns the text for crds/ and for templates/. The CRDs cannot be templates, because the release also
// has instances of them, and Helm refuses a template whose kind the cluster does not serve yet.
func chartDocuments(r source.Release) (crds, templates string, err error) {
	for _, o := range ForGit(r) {
		if kube.TypeOf(o) == kube.Namespace {
			// Deleting these namespaces would delete the operators that OLM installed there.
			o = annotated(o, "helm.sh/resource-policy", "keep")
		}
		data, err := yaml.Marshal(o.Object)
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", kube.IDOf(o), err)
		}
		document := "---\n" + string(data)
		escaped := strings.ReplaceAll(document, "{{", `{{ "{{" }}`)
		switch kube.TypeOf(o) {
		case kube.CRD:
			crds += document
		case kube.Namespace:
			// The namespace of Helm's record exists before the chart is installed, and Helm would refuse to take it over.
			templates += fmt.Sprintf("{{ if ne .Release.Namespace %q -}}\n%s{{ end -}}\n", o.GetName(), escaped)
		default:
			templates += escaped
		}
	}
	return crds, templates, nil
}
