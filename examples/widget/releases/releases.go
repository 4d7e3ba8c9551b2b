// Package releases holds the manifests of the example Widget operator, for the demo and the tests.
//
//	1.0.0  the first release; a Widget has spec.colour
//	1.1.0  harmless: flags respelled and one added, a new field, one more permission, no ConfigMap
//	2.0.0  drops spec.colour for spec.color, and ships no migration
//	2.0.1  the same, with the rules that move the values
//	2.1.0  has an image that never starts
//
// The releases share one set of templates, in which `since` marks what a version changed.
package releases

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
)

var (
	//go:embed namespace.yaml crd.yaml rbac.yaml operator.yaml
	templates embed.FS
	//go:embed rules.yaml
	rules string
	//go:embed samples.yaml
	samples string
)

// Versions lists the releases, oldest first.
func Versions() []string { return []string{"1.0.0", "1.1.0", "2.0.0", "2.0.1", "2.1.0"} }

// Manifest returns a release as plain YAML documents, in an order that kubectl can create.
func Manifest(version string) ([]byte, error) {
	position := slices.Index(Versions(), version)
	if position < 0 {
		return nil, fmt.Errorf("widget operator: there is no release %q; choose one of %s",
			version, strings.Join(Versions(), ", "))
	}
	parsed, err := template.New("").Funcs(template.FuncMap{
		"version": func() string { return version },
		"since":   func(other string) bool { return slices.Contains(Versions()[:position+1], other) },
		"rules":   func() string { return strings.ReplaceAll(strings.TrimSpace(rules), "\n", "\n    ") },
	}).ParseFS(templates, "*.yaml")
	if err != nil {
		return nil, fmt.Errorf("widget operator %s: %w", version, err)
	}
	var manifest bytes.Buffer
	for _, name := range []string{"namespace.yaml", "crd.yaml", "rbac.yaml", "operator.yaml"} {
		manifest.WriteString("---\n")
		if err := parsed.ExecuteTemplate(&manifest, name, nil); err != nil {
			return nil, fmt.Errorf("widget operator %s: %w", version, err)
		}
	}
	return manifest.Bytes(), nil
}

// Rules returns the migration rules that the operator runs, and that its releases ship from 2.0.1 on.
func Rules() []byte { return []byte(rules) }

// Samples returns the namespace shop and three Widgets for release 1.0.0: left, right, and bespoke,
// which has its own image.
func Samples() []byte { return []byte(samples) }
