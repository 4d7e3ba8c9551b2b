package chart

import (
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
	hooks, documents, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err == nil {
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

func invalidOutput(err error) error {
	return fmt.Errorf("the chart renders an invalid object: %w; `helm template --debug` shows the text", err)
}
