package chart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/helmpath"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// repository is a web server with an index.yaml. Helm's own package for repositories is not used, because it links a
// WebAssembly runtime into the program.
type repository struct {
	// Name is empty unless the repository is in the user's repositories.yaml.
	Name   string `yaml:"name"`
	URL    string `yaml:"url"`
	Access `yaml:",inline"`
	// guard, if set, sees every request.
	guard Guard
}

// repositories returns the repositories that the user has added with `helm repo add`.
func (p Paths) repositories() ([]repository, error) {
	path := p.repositoryConfig()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading your Helm repositories: %w", err)
	}
	var file struct{ Repositories []repository }
	if yaml.Unmarshal(data, &file) != nil { // The error may quote a password.
		return nil, fmt.Errorf("%s is not a valid list of Helm repositories; `helm repo list` says why", path)
	}
	return file.Repositories, nil
}

// with returns the repository with the settings of the command line over its own.
func (r repository) with(flags Access) repository {
	r.Access = flags.over(r.Access)
	return r
}

// holds reports whether a URL is below the repository's.
func (r repository) holds(ref string) bool {
	return strings.HasPrefix(manifest.Name(ref), strings.TrimSuffix(manifest.Name(r.URL), "/")+"/")
}

// indexEntry describes one version of a chart in index.yaml.
type indexEntry struct {
	Version     string
	URLs        []string
	Digest      string
	Annotations map[string]string
}

// open loads a version of the chart with that name. Like Helm, it chooses from the index that `helm repo update` last
// saved. Where Helm would fail because that index is missing or lacks the version, open downloads a new one.
func (r repository) open(ctx context.Context, name string, at Location) (*Chart, error) {
	if !manifest.IsURL(r.URL) {
		return nil, fmt.Errorf("%s: a repository's URL must start with https://, http:// or oci://; "+
			"for any other, run `helm pull` and give the archive", manifest.Name(r.URL))
	}
	entries, chosen, err := find(r.savedIndex(), name, at)
	if err != nil {
		index, downloadErr := r.get(ctx, "index.yaml")
		if downloadErr != nil {
			return nil, downloadErr
		}
		if entries, chosen, err = find(index.Data, name, at); err != nil {
			return nil, fmt.Errorf("%s in %s: %w", name, manifest.Name(r.URL), err)
		}
	}
	loaded, err := r.download(ctx, chosen.URLs[0], chosen.Digest)
	if err != nil {
		return nil, err
	}
	loaded.Origin = source.Origin{Repository: RepositoryURL(r.URL), Chart: name}
	for _, entry := range entries {
		loaded.siblings = append(loaded.siblings,
			&helmchart.Metadata{Version: entry.Version, Annotations: entry.Annotations})
	}
	return loaded, nil
}

// savedIndex returns the index in Helm's cache, or nil if there is none.
func (r repository) savedIndex() []byte {
	if r.Name == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(r.repositoryCache(), helmpath.CacheIndexFile(r.Name)))
	return data
}

// find returns all the versions of a chart in an index, and the one to use.
func find(data []byte, name string, at Location) (entries []indexEntry, chosen indexEntry, err error) {
	index, err := ParseRepositoryIndex(data)
	if err != nil {
		return nil, chosen, err
	}
	return index.find(name, at)
}

func (i RepositoryIndex) find(name string, at Location) (entries []indexEntry, chosen indexEntry, err error) {
	var versions []string
	for _, node := range i.entries[name].Content {
		var entry indexEntry
		if node.Decode(&entry) == nil && len(entry.URLs) > 0 { // Helm also skips an invalid entry.
			entries, versions = append(entries, entry), append(versions, entry.Version)
		}
	}
	if len(entries) == 0 {
		return nil, chosen, errors.New("the repository has no chart of that name; `helm search repo` lists its charts")
	}
	version, err := at.choose(versions)
	if err != nil {
		return nil, chosen, err
	}
	return entries, entries[slices.Index(versions, version)], nil
}

// download loads the archive at ref, which may be relative to the repository. The digest is checked unless it is empty.
func (r repository) download(ctx context.Context, ref, digest string) (*Chart, error) {
	if oci.IsRef(ref) {
		at := Location{Chart: ref, Access: r.Access}
		if !r.PassCredentials && !sameHost(r.URL, ref) {
			at.Username, at.Password = "", ""
		}
		// For a chart in a registry, some indexes give the digest of the archive and others that of the OCI manifest.
		// The registry's own digest is verified instead.
		return pull(ctx, at)
	}
	file, err := r.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	want, got := strings.TrimPrefix(strings.ToLower(digest), "sha256:"), fmt.Sprintf("%x", sha256.Sum256(file.Data))
	if want != "" && got != want {
		return nil, fmt.Errorf("%s: its sha256 is %s, and the repository's index says %s; "+
			"run `helm repo update`, and do not use the chart if they still differ", file.Name, got, want)
	}
	return FromArchive(file.Name, file.Data)
}

func sameHost(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	return firstErr == nil && secondErr == nil && strings.EqualFold(first.Host, second.Host)
}

// get downloads ref, which may be relative to the repository.
func (r repository) get(ctx context.Context, ref string) (manifest.File, error) {
	base, baseErr := url.Parse(r.URL)
	target, targetErr := url.Parse(ref)
	if baseErr != nil || targetErr != nil { // The errors would quote a password in the URL.
		return manifest.File{}, fmt.Errorf("%s: not a valid URL; percent-encode any special characters",
			manifest.Name(r.URL))
	}
	if !target.IsAbs() {
		// A token in the repository's query applies to its files too, but not to another server's.
		if target = base.JoinPath("/").ResolveReference(target); manifest.SameServer(base, target) {
			target.RawQuery = cmp.Or(base.RawQuery, target.RawQuery)
		}
	}
	if !manifest.IsURL(target.String()) {
		return manifest.File{}, fmt.Errorf("%s: the repository's index names a URL that is not http, https or oci; "+
			"run `helm pull` and give the archive", manifest.Name(r.URL))
	}
	password, _ := base.User.Password()
	access := r.over(Access{Username: base.User.Username(), Password: password})
	plain, err := access.Transport()
	if err != nil {
		return manifest.File{}, err
	}
	defer plain.CloseIdleConnections()
	transport := passwordTransport{next: plain, server: base, username: access.Username, password: access.Password}
	if access.PassCredentials {
		transport.server = target
	}
	if r.guard != nil {
		transport.next = r.guard(plain)
	}
	file, err := manifest.Download(ctx, target.String(), transport)
	return file, oci.ExplainTLS(err)
}
