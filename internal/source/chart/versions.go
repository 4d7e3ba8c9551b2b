package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// Published is one version of a chart in a repository.
type Published struct {
	Version string `yaml:"version"`
	// AppVersion is the operator's version. A registry's tags do not tell it.
	AppVersion string `yaml:"appVersion"`
}

// Repository names one of the repositories that the user has added with `helm repo add`.
type Repository struct {
	Name string
	// URL has no credentials, and no slash at its end.
	URL string
}

// Repositories returns the user's Helm repositories.
func Repositories() ([]Repository, error) {
	known, err := Paths{}.repositories()
	var all []Repository
	for _, r := range known {
		all = append(all, Repository{Name: r.Name, URL: RepositoryURL(r.URL)})
	}
	return all, err
}

// RepositoryURL returns a repository's URL in the form that may be printed, stored and compared.
func RepositoryURL(url string) string { return strings.TrimSuffix(manifest.Name(url), "/") }

// Index downloads a repository's index, and returns the versions of each chart. It does not use the copy in Helm's
// cache, which is as old as the last `helm repo update`. It logs in only to one of the user's own repositories.
func Index(ctx context.Context, url string) (map[string][]Published, error) {
	known, err := Paths{}.repositories()
	if err != nil {
		return nil, err
	}
	r := repository{URL: url}
	isSame := func(k repository) bool { return RepositoryURL(k.URL) == RepositoryURL(url) }
	if i := slices.IndexFunc(known, isSame); i >= 0 {
		r = known[i]
	}
	if !manifest.IsURL(r.URL) {
		return nil, fmt.Errorf("%s: opgrade reads only repositories at https://, http:// or oci://", manifest.Name(url))
	}
	file, err := r.get(ctx, "index.yaml")
	if err != nil {
		return nil, err
	}
	var index struct{ Entries map[string][]Published }
	_ = yaml.Unmarshal(file.Data, &index) // The decoder goes on after an invalid entry, which Helm also skips.
	if index.Entries == nil {
		return nil, fmt.Errorf("%s is not the index of a Helm repository", file.Name)
	}
	return index.Entries, nil
}

// Tags returns the versions of the chart at an oci:// reference that has no tag.
func Tags(ctx context.Context, ref string) ([]Published, error) {
	repo, err := parseRepository(strings.TrimPrefix(ref, oci.Scheme))
	if err != nil { // The error may quote a password.
		return nil, errors.New("the chart's reference is not of the form oci://REGISTRY/PATH/NAME")
	}
	plain, err := oci.Connection{}.Transport()
	if err != nil {
		return nil, err
	}
	defer plain.CloseIdleConnections()
	tags, err := oci.Client{Transport: plain, Keychain: keychain{}}.Tags(ctx, repo)
	if err != nil {
		return nil, fmt.Errorf("listing the tags of %s: %w", ref, explainRegistry(err))
	}
	var published []Published
	for _, version := range versionsIn(tags) {
		published = append(published, Published{Version: version})
	}
	return published, nil
}

// Newest returns the newest version in a range, or the newest that is no pre-release if the range is empty.
func Newest(published []Published, versionRange string) (Published, error) {
	var versions []string
	for _, p := range published {
		versions = append(versions, p.Version)
	}
	version, err := Location{Version: versionRange}.choose(versions)
	if err != nil {
		return Published{}, err
	}
	return published[slices.Index(versions, version)], nil
}
