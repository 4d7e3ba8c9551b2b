// Package manifest reads Kubernetes objects from files, pipes, folders, standard input, URLs and local kustomizations.
// Start with Reader. Errors name the file and the document, but never quote a value or a URL's credentials, since
// either may be secret.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// The limits on input.
const (
	// MaxSize is the maximum size in bytes of one source, counting all of its files.
	MaxSize = 64 << 20
	// MaxDepth is how deep a document's maps and lists may nest.
	MaxDepth = 200
)

// Reader reads sources. A ref is a path, a URL or "-".
type Reader struct {
	// Stdin is what "-" reads.
	Stdin io.Reader
	// Seen, if set, is called with each file that is read, for a caller that also needs its comments.
	Seen func(File)
	// Cache, if set, makes the reader fetch each file, and build each release, only once.
	Cache *source.Cache

	// unverified, if set, is called with the name of each download that may have been cut off. The reader then
	// accepts such a download even if it ends in the middle of a line.
	unverified func(name string)
	// empty, if set, is called with the name of each file that has no content.
	empty func(name string)
	// buildsSubfolders allows kustomizations inside a folder. A release has none, because a base and its overlay would
	// both be applied.
	buildsSubfolders bool
}

// Objects returns the objects in refs, in order and exactly as written. The result is meant for checking, not for
// applying: different objects may share a name, as they do in a folder of examples or in the manifests of several
// clusters. A ref without objects is an error.
func (r Reader) Objects(ctx context.Context, refs ...string) ([]*kube.Object, error) {
	objects, _, err := r.Located(ctx, refs...)
	return objects, err
}

// Release combines the objects in refs into one release. Every ref must contribute an object to apply, because a source
// that is empty by accident would cause its former objects to be pruned.
func (r Reader) Release(ctx context.Context, refs ...string) (source.Release, error) {
	return source.Cached(r.Cache, strings.Join(refs, "\x00"), func() (source.Release, error) {
		return r.release(ctx, refs)
	})
}

func (r Reader) release(ctx context.Context, refs []string) (source.Release, error) {
	var unverified, empty []string
	r.empty = func(name string) { empty = append(empty, name) }
	r.unverified = func(name string) { unverified = append(unverified, name) }
	sources, err := r.readAll(ctx, refs)
	if err != nil {
		return source.Release{}, err
	}
	objects, err := distinct(slices.Concat(sources...))
	if err != nil {
		return source.Release{}, err
	}
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = Name(ref)
	}
	result := source.NewRelease(strings.Join(names, ", "), objects)
	result.Unverified, result.EmptyFiles = unverified, empty
	kept := kube.Index(result.Objects)
	for i, entries := range sources {
		if !slices.ContainsFunc(entries, func(e entry) bool { return kept[kube.IDOf(e.object)] != nil }) {
			return source.Release{}, fmt.Errorf("%s: holds only Helm or Argo CD hooks, which are never applied; "+
				"give the release's manifests", names[i])
		}
	}
	return result, nil
}

// Decode returns the objects in a stream of YAML or JSON. The stream may be empty. name identifies it in errors.
func Decode(name string, r io.Reader) ([]*kube.Object, error) {
	data, err := io.ReadAll(NewBudget(MaxSize).Reader(r))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return DecodeFiles([]File{{Name: name, Data: data}})
}

// DecodeFiles returns the objects in files, in order and without duplicates.
func DecodeFiles(files []File) ([]*kube.Object, error) {
	entries, err := decode(files)
	if err != nil {
		return nil, err
	}
	return distinct(entries)
}

func (r Reader) readAll(ctx context.Context, refs []string) ([][]entry, error) {
	if len(refs) == 0 {
		return nil, errors.New("no source; give a file, a folder, a URL, or - for standard input")
	}
	if i := slices.Index(refs, stdinRef); i >= 0 && slices.Contains(refs[i+1:], stdinRef) {
		return nil, errors.New("standard input can be read only once; give - once")
	}
	sources := make([][]entry, len(refs))
	for i, ref := range refs {
		files, err := r.files(ctx, Path(ref))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if r.Seen != nil {
				r.Seen(file)
			}
			if len(file.Data) == 0 && r.empty != nil {
				r.empty(file.Name)
			}
		}
		if sources[i], err = decode(files); err != nil {
			return nil, err
		}
		if len(sources[i]) == 0 {
			return nil, fmt.Errorf("%s: the source is empty: no objects found; "+
				"check the path, or the command that wrote it", Name(ref))
		}
	}
	return sources, nil
}

func (r Reader) files(ctx context.Context, ref string) ([]File, error) {
	if info, err := os.Stat(ref); err == nil && ref != stdinRef {
		switch {
		case info.IsDir() && containsFile(ref, konfig.RecognizedKustomizationFileNames()...):
			return kustomize(ref)
		case info.IsDir() && containsFile(ref, "Chart.yaml"):
			return nil, fmt.Errorf("%s: this is a Helm chart; use `opgrade helm`, "+
				"or render it with helm template, and give the output as -", ref)
		case info.IsDir() && r.buildsSubfolders:
			return readTree(ctx, ref)
		case info.IsDir():
			return ReadFolder(ctx, ref)
		case IsKustomization(ref):
			return kustomize(filepath.Dir(ref))
		}
	}
	file, err := r.File(ctx, ref)
	return []File{file}, err
}

// File returns the unparsed content of one file, URL or standard input.
func (r Reader) File(ctx context.Context, ref string) (File, error) {
	type fetched struct {
		file       File
		unverified bool
	}
	result, err := source.Cached(r.Cache, ref, func() (result fetched, err error) {
		noting := r
		if r.unverified != nil {
			noting.unverified = func(string) { result.unverified = true }
		}
		result.file, err = noting.fetch(ctx, ref)
		return result, err
	})
	if result.unverified && r.unverified != nil {
		r.unverified(Name(ref))
	}
	return result.file, err
}

func (r Reader) fetch(ctx context.Context, ref string) (File, error) {
	if ref == stdinRef && r.Stdin != nil {
		return readFile(ctx, Name(ref), NewBudget(MaxSize).Reader(r.Stdin))
	}
	stream, err := open(ctx, ref, MaxSize)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", Name(ref), err)
	}
	defer stream.Close()
	var content io.Reader = stream
	if body, ok := stream.(*unframed); ok && r.unverified != nil {
		r.unverified(Name(ref))
		content = body.ReadCloser
	}
	return readFile(ctx, Name(ref), NewBudget(MaxSize).Reader(content))
}
