package chart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/oci"
)

// These are the media types of a chart's layer. Helm wrote the second before version 3.7.
const (
	layerType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyLayerType = "application/tar+gzip"
)

// ErrNotPulled means that a registry gave no chart, so that an oci:// reference may name something else.
var ErrNotPulled = errors.New("cannot pull the chart")

// pull loads a chart from an OCI registry.
func pull(ctx context.Context, at Location) (*Chart, error) {
	ref, digest, _ := strings.Cut(at.Chart[len(oci.Scheme):], "@")
	var tag string
	if i := strings.LastIndex(ref, ":"); i > strings.LastIndex(ref, "/") {
		ref, tag = ref[:i], strings.ReplaceAll(ref[i+1:], "_", "+") // A tag cannot hold a plus sign.
	}
	var options []name.Option
	if at.PlainHTTP {
		options = append(options, name.Insecure)
	}
	repo, err := parseRepository(ref, options...)
	if _, digestErr := v1.NewHash(digest); err != nil || digest != "" && digestErr != nil {
		// The message omits the reference, because the most common cause is a password in it.
		return nil, fmt.Errorf("%w: write oci://REGISTRY/PATH/NAME in lower case, "+
			"and keep credentials in `helm registry login`", ErrNotPulled)
	}
	if tag != "" && at.Version != "" && tag != at.Version {
		return nil, fmt.Errorf("%s%s: the tag is %s and --version is %s; give only one", oci.Scheme, ref, tag, at.Version)
	}
	plain, err := at.Transport()
	if err != nil {
		return nil, err
	}
	defer plain.CloseIdleConnections()
	client := oci.Client{Transport: plain, PlainHTTP: at.PlainHTTP, Keychain: keychain(at.Access)}
	var reference name.Reference = repo.Digest(digest)
	if digest == "" {
		if tag == "" {
			if tag, err = chooseTag(ctx, client, repo, at); err != nil {
				return nil, fmt.Errorf("%w %s%s: %w", ErrNotPulled, oci.Scheme, ref, explainRegistry(err))
			}
		}
		reference = repo.Tag(strings.ReplaceAll(tag, "+", "_"))
	}
	pulled := oci.Scheme + reference.Name()
	data, err := client.Layer(ctx, reference, layerType, legacyLayerType)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrNotPulled, pulled, explainRegistry(err))
	}
	loaded, err := FromArchive(pulled, data)
	if err != nil {
		return nil, err
	}
	parent, chart := path.Split(repo.Name())
	loaded.Origin = source.Origin{Repository: RepositoryURL(oci.Scheme + parent), Chart: chart}
	if digest != "" && at.Version != "" {
		if _, err := at.choose([]string{loaded.Version()}); err != nil {
			return nil, fmt.Errorf("%s: %w", pulled, err)
		}
	}
	return loaded, nil
}

// parseRepository parses REGISTRY/PATH/NAME. As in Helm, the first part is always the registry. The library would take
// a host without a dot for a user of Docker Hub, and send the password there.
func parseRepository(ref string, options ...name.Option) (name.Repository, error) {
	host, within, _ := strings.Cut(ref, "/")
	if host == "" || within == "" {
		return name.Repository{}, errors.New("it lacks the registry or the name")
	}
	registry, err := name.NewRegistry(host, options...)
	if err != nil {
		return name.Repository{}, err
	}
	_, err = name.NewRepository(ref)
	return registry.Repo(within), err
}

// chooseTag returns the version to pull. Like Helm, it takes a version as the tag, and lists the tags only for a range.
func chooseTag(ctx context.Context, client oci.Client, repo name.Repository, at Location) (string, error) {
	if _, err := semver.NewVersion(at.Version); err == nil {
		return at.Version, nil
	}
	tags, err := client.Tags(ctx, repo)
	if err != nil {
		return "", err
	}
	return at.choose(versionsIn(tags))
}

// versionsIn returns the versions that a registry's tags stand for, and skips the other tags.
func versionsIn(tags []string) []string {
	var versions []string
	for _, tag := range tags {
		if version, err := semver.StrictNewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
			versions = append(versions, version.Original())
		}
	}
	return versions
}

func explainRegistry(err error) error {
	answer, answered := errors.AsType[*transport.Error](err)
	switch {
	case errors.Is(err, oci.ErrNoLayer):
		return errors.New("this is an image or another artifact, and not a Helm chart")
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return fmt.Errorf("%w; check the name, and log in with `helm registry login`", err)
	case answered && answer.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w; check the name and the version", err)
	}
	return oci.ExplainTLS(err)
}

// keychain provides the password of the command line, or else the one that `helm registry login` saved.
type keychain Access

func (k keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	if k.Username != "" || k.Password != "" {
		return &authn.Basic{Username: k.Username, Password: k.Password}, nil
	}
	path := k.registryConfig()
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return authn.Anonymous, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Helm's registry credentials: %w", err)
	}
	defer file.Close()
	config, err := dockerconfig.LoadFromReader(file)
	if err != nil { // The error may quote a password.
		return nil, fmt.Errorf("%s is not valid; remove it, and run `helm registry login` again", path)
	}
	server := target.RegistryStr()
	if server == name.DefaultRegistry || server == "registry-1.docker.io" {
		server = authn.DefaultAuthKey
	}
	saved, err := config.GetAuthConfig(server)
	if err != nil {
		return nil, fmt.Errorf("asking the credential helper that %s names: %w", path, err)
	}
	found := authn.AuthConfig{
		Username: saved.Username, Password: saved.Password,
		IdentityToken: saved.IdentityToken, RegistryToken: saved.RegistryToken,
	}
	if found == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(found), nil
}
