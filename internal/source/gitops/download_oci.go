package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// chartMediaTypes are the types of a chart's layer. Helm wrote the second before version 3.7.
var chartMediaTypes = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// artifactAddress names one layer of an OCI artifact. The digest beats the range, which beats the tag.
type artifactAddress struct {
	repository          string
	digest, semver, tag string
	// semverFilter is a regular expression that the tags in the range must match.
	semverFilter string
	// mediaTypes choose the layer. If there are none, the first layer is used.
	mediaTypes []string
	plainHTTP  bool
}

// at returns the address with a revision that may be a digest, a range or a tag.
func (a artifactAddress) at(revision string) artifactAddress {
	switch {
	case strings.HasPrefix(revision, "sha256:"):
		a.digest = revision
	case isRange(revision):
		a.semver = revision
	default:
		a.tag = revision
	}
	return a
}

// isRange reports whether a revision is a range of versions, and not one version or a name.
func isRange(revision string) bool {
	_, versionErr := semver.NewVersion(revision)
	_, rangeErr := semver.NewConstraint(revision)
	return versionErr != nil && rangeErr == nil
}

func (a artifactAddress) String() string {
	return manifest.Name(a.repository) + " " + cmp.Or(a.digest, a.semver, a.tag, "latest")
}

// artifact is one layer of an OCI artifact.
type artifact struct {
	data      []byte
	mediaType string
	// sum is the SHA-256 of the artifact's manifest.
	sum string
}

func (d *downloader) pull(ctx context.Context, at artifactAddress) (pulled artifact, err error) {
	defer func() { err = about(at.String(), err) }()
	u, err := d.allowed.parse(at.repository)
	if err != nil {
		return artifact{}, err
	}
	var options []name.Option
	if at.plainHTTP {
		options = append(options, name.Insecure)
	}
	repository, err := name.NewRepository(u.Host+strings.TrimSuffix(u.Path, "/"), options...)
	if err != nil {
		return artifact{}, errors.New("write the address as oci://REGISTRY/PATH in lower case, without a tag")
	}
	client, _ := d.clients.Get(strconv.FormatBool(at.plainHTTP), func() (oci.Client, error) {
		return chart.RegistryClient(d.allowed.guard, at.plainHTTP), nil
	})
	raw, err := d.manifest(ctx, client, repository, at)
	if err != nil {
		return artifact{}, err
	}
	document, err := v1.ParseManifest(bytes.NewReader(raw))
	if err != nil {
		return artifact{}, fmt.Errorf("reading the manifest: %w", err)
	}
	i := slices.IndexFunc(document.Layers, func(layer v1.Descriptor) bool {
		return len(at.mediaTypes) == 0 || slices.Contains(at.mediaTypes, string(layer.MediaType))
	})
	if i < 0 {
		return artifact{}, oci.ErrNoLayer
	}
	digest := document.Layers[i].Digest.String()
	data, err := d.cache.byDigest(repository.Name(), digest, func() ([]byte, error) {
		return client.Blob(ctx, repository.Digest(digest))
	})
	return artifact{data: data, mediaType: string(document.Layers[i].MediaType), sum: sumOf(raw)}, err
}

func (d *downloader) manifest(
	ctx context.Context, client oci.Client, repository name.Repository, at artifactAddress,
) ([]byte, error) {
	if at.digest != "" {
		if _, err := v1.NewHash(at.digest); err != nil {
			return nil, errors.New("not a digest; write sha256: and 64 digits")
		}
		return d.cache.byDigest(repository.Name(), at.digest, func() ([]byte, error) {
			return client.Manifest(ctx, repository.Digest(at.digest))
		})
	}
	tag := cmp.Or(at.tag, "latest")
	if at.semver != "" {
		tags, err := d.cache.latest(repository.Name()+" tags", func() ([]byte, error) {
			tags, err := client.Tags(ctx, repository)
			return []byte(strings.Join(tags, "\n")), err
		})
		if err != nil {
			return nil, err
		}
		filter, err := regexp.Compile(at.semverFilter)
		if err != nil {
			return nil, fmt.Errorf("semverFilter: %w", err)
		}
		versions := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(string(tags), "_", "+")),
			func(tag string) bool { return !filter.MatchString(tag) || strings.Count(tag, ".") < 2 })
		if tag, err = chart.Choose(versions, at.semver); err != nil {
			return nil, err
		}
	}
	reference := repository.Tag(strings.ReplaceAll(tag, "+", "_")) // A tag cannot hold a plus sign.
	return d.cache.latest(reference.Name(), func() ([]byte, error) { return client.Manifest(ctx, reference) })
}

// artifactFiles returns the files in an artifact. Those of a chart start at Chart.yaml.
func (d *downloader) artifactFiles(ctx context.Context, at artifactAddress) (*files, error) {
	pulled, err := d.pull(ctx, at)
	if err != nil {
		return nil, err
	}
	unpacked, err := d.unpack(at.String(), pulled.data)
	if err != nil || pulled.mediaType != chartMediaTypes[0] {
		return unpacked, err
	}
	top, err := unpacked.folder(unpacked.chartFolder())
	if err != nil {
		return nil, err
	}
	return openFiles(filepath.Join(unpacked.root, filepath.FromSlash(top)), unpacked.origin)
}
