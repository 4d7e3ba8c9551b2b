package chart

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"go.yaml.in/yaml/v3"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// This file offers the steps of Open one by one, for a caller that caches downloads or limits where they go.

// Guard wraps a transport, so that it sees every request, including redirects and requests for tokens.
type Guard func(http.RoundTripper) http.RoundTripper

// Download returns the file at ref, which may be relative to the URL of a Helm repository. If that repository has been
// added with `helm repo add`, its credentials and TLS settings are used.
func Download(ctx context.Context, repo, ref string, guard Guard) (manifest.File, error) {
	known, err := Paths{}.repositories()
	if err != nil {
		return manifest.File{}, err
	}
	from := repository{URL: repo, guard: guard}
	for _, r := range known {
		if strings.TrimSuffix(r.URL, "/") == strings.TrimSuffix(repo, "/") {
			from.Access = r.Access
		}
	}
	return from.get(ctx, ref)
}

// RegistryClient returns a client with the credentials of `helm registry login`.
func RegistryClient(guard Guard, plainHTTP bool) oci.Client {
	plain, _ := oci.Connection{}.Transport() // Only reading a certificate can fail.
	return oci.Client{Transport: guard(plain), PlainHTTP: plainHTTP, Keychain: keychain{}}
}

// RepositoryIndex is the index.yaml of a Helm repository.
type RepositoryIndex struct{ entries map[string]yaml.Node }

// ParseRepositoryIndex reads an index.yaml.
func ParseRepositoryIndex(data []byte) (RepositoryIndex, error) {
	var index struct{ Entries map[string]yaml.Node }
	if yaml.Unmarshal(data, &index) != nil || index.Entries == nil {
		return RepositoryIndex{}, errors.New("index.yaml is not the index of a Helm repository; " +
			"check the URL, and that it needs no login in a browser")
	}
	return RepositoryIndex{index.Entries}, nil
}

// Find returns the archive of the version that Choose picks. The URL may be relative, and the digest may be empty.
func (i RepositoryIndex) Find(name, version string) (url, digest string, err error) {
	_, chosen, err := i.find(name, Location{Version: version})
	if err != nil {
		return "", "", err
	}
	return chosen.URLs[0], chosen.Digest, nil
}

// Choose returns the version that is spelt exactly as wanted, or else the newest in that range.
func Choose(versions []string, wanted string) (string, error) {
	return Location{Version: wanted}.choose(versions)
}
