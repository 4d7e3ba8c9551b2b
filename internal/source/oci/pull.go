package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Puller reads from registries with the user's logins. The zero value pulls each image from where its name says.
type Puller struct {
	Connection
	// Mirrors move the pulls. An image keeps its own name in the results, as it does on a node that has a mirror.
	Mirrors kube.Mirrors
}

// Resolve returns oci://REPOSITORY@DIGEST for an image, which is the Ref that Open would return. It sends one HEAD
// request for the manifest, which registries do not count as a pull, and none if ref has a digest already.
func (p Puller) Resolve(ctx context.Context, ref string) (string, error) {
	at, err := p.locate(ref)
	if err != nil {
		return "", err
	}
	if digest, pinned := at.named.(name.Digest); pinned {
		return at.withDigest(digest.DigestStr()), nil
	}
	options, err := p.options(ctx)
	if err != nil {
		return "", err
	}
	descriptor, err := remote.Head(at.pulled, options...)
	if err != nil {
		return "", at.explain(err)
	}
	return at.withDigest(descriptor.Digest.String()), nil
}

func (p Puller) options(ctx context.Context) ([]remote.Option, error) {
	plain, err := p.Transport()
	if err != nil {
		return nil, err
	}
	return []remote.Option{
		remote.WithContext(ctx), remote.WithUserAgent("opgrade"), remote.WithAuthFromKeychain(usersLogins()),
		// The library also falls back to plain HTTP for a private IPv4 address. Scripts rely on that for bundles and
		// catalogs, so unlike a chart's pull this one does not go through registryTransport.
		remote.WithTransport(manifest.WithStallTimeout(plain)),
	}, nil
}

// location is an image's name, and the name under which it is pulled. They differ if the image has a mirror.
type location struct{ named, pulled name.Reference }

// locate parses an image reference, with or without the oci:// prefix.
func (p Puller) locate(ref string) (at location, err error) {
	ref, _ = Name(ref)
	var options []name.Option
	if p.PlainHTTP {
		options = append(options, name.Insecure)
	}
	if at.named, err = name.ParseReference(ref, options...); err != nil {
		// The message omits ref and err, because the most common cause is a password in the reference.
		return at, errors.New("not an image reference: write oci://REGISTRY/REPOSITORY:TAG or @DIGEST in lower case, " +
			"and keep credentials in docker login")
	}
	if at.pulled, err = name.ParseReference(p.Mirrors.Image(ref), options...); err != nil {
		return at, fmt.Errorf("%s%s: its mirror does not make an image reference; "+
			"write the mirror as HOST/PATH in lower case, without credentials", Scheme, ref)
	}
	return at, nil
}

func (l location) withDigest(digest string) string {
	return Scheme + l.named.Context().Digest(digest).Name()
}

// explain names the image in a registry's error, and adds the way out.
func (l location) explain(err error) error {
	if l.pulled.Name() != l.named.Name() {
		return fmt.Errorf("%s%s, from the mirror %s: %w", Scheme, l.named, l.pulled, explain(err))
	}
	return fmt.Errorf("%s%s: %w", Scheme, l.named, explain(err))
}

func explain(err error) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Errorf("%w; check the name, and log in to the registry with docker login or podman login", err)
		case http.StatusNotFound:
			return fmt.Errorf("%w; check the name and the tag", err)
		}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%w; %w", err, errNeedsPlainHTTP)
	}
	return ExplainTLS(err)
}
