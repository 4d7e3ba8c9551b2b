package chart

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"opgrade.dev/opgrade/internal/source/manifest"
)

// sortDocuments splits the rendered templates into hooks and other documents, each in the order in which Helm installs.
func sortDocuments(files map[string]string) ([]*helmrelease.Hook, []releaseutil.Manifest, error) {
	short, crds := withoutCRDs(files)
	hooks, documents, err := releaseutil.SortManifests(short, nil, releaseutil.InstallOrder)
	if err == nil {
		for i, document := range documents {
			documents[i].Content = cmp.Or(crds[strings.TrimSpace(document.Content)], document.Content)
		}
		return hooks, documents, nil
	}
	// Helm's error may quote a value. The manifest parser finds the same mistake, and gives only its line.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, _, err := releaseutil.SortManifests(map[string]string{name: files[name]}, nil, nil); err == nil {
			continue
		}
		if _, err := manifest.Decode(name, strings.NewReader(files[name])); err != nil {
			return nil, nil, invalidOutput(err)
		}
		return nil, nil, invalidOutput(fmt.Errorf("%s: Helm cannot read an object's kind or metadata", name))
	}
	return nil, nil, err
}

// withoutCRDs replaces each CRD that is not a hook with a one-line stub, and returns the CRDs' text by stub. Helm parses
// a whole document only to learn its kind, and CRDs are most of an operator's chart.
func withoutCRDs(files map[string]string) (short, crds map[string]string) {
	const kind = "kind: CustomResourceDefinition"
	short, crds = maps.Clone(files), map[string]string{}
	for name, text := range files {
		if !strings.Contains(text, "\n"+kind+"\n") || strings.Contains(text, helmrelease.HookAnnotation) {
			continue
		}
		documents := releaseutil.SplitManifests(text)
		var parts []string
		for i := range len(documents) {
			document := documents[fmt.Sprint("manifest-", i)]
			if strings.Contains(document, "\n"+kind+"\n") {
				stub := fmt.Sprint(kind, " # stub ", len(crds))
				crds[stub], document = document, stub+"\n"
			}
			parts = append(parts, document)
		}
		short[name] = strings.Join(parts, "---\n")
	}
	return short, crds
}

func invalidOutput(err error) error {
	return fmt.Errorf("the chart renders an invalid object: %w; `helm template --debug` shows the text", err)
}
