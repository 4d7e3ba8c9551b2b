package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// File is the content of a file, with the name that errors give it.
type File struct {
	Name string
	Data []byte
}

// Open opens a file, a pipe or an http(s) URL. Reading fails past limit bytes and, at the end, if a URL's
// #sha256= pin does not match; so read to the end before acting on anything. Errors of Read lack the name.
func Open(ctx context.Context, ref string, limit int64) (io.ReadCloser, error) {
	stream, err := open(ctx, ref, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(ref), err)
	}
	return struct {
		io.Reader
		io.Closer
	}{NewBudget(limit).Reader(stream), stream}, nil
}

func open(ctx context.Context, ref string, limit int64) (io.ReadCloser, error) {
	if IsURL(ref) {
		return download(ctx, ref, limit)
	}
	if ref == "" {
		return nil, errors.New("the source's name is empty; is a shell variable unset?")
	}
	if info, err := os.Stat(ref); err == nil && info.Size() > limit {
		return nil, TooLargeError{Limit: limit}
	}
	file, err := os.Open(ref)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	return file, err
}

// readFile gives up when ctx ends, since a read from a terminal or a pipe cannot be interrupted.
func readFile(ctx context.Context, name string, r io.Reader) (File, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(r)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return File{}, fmt.Errorf("%s: %w", name, context.Cause(ctx))
	case err := <-done:
		if err != nil {
			return File{}, fmt.Errorf("%s: %w", name, err)
		}
		return File{Name: name, Data: data}, nil
	}
}

// ReadFolder reads the files that List finds in dir, up to MaxSize in all.
func ReadFolder(ctx context.Context, dir string) ([]File, error) {
	paths, err := List(dir)
	if err != nil {
		return nil, err
	}
	budget := NewBudget(MaxSize)
	files := make([]File, len(paths))
	for i, path := range paths {
		if isKustomization(path) {
			return nil, fmt.Errorf("%s: a kustomization inside the folder %s; give the kustomization's own folder as the source", path, dir)
		}
		stream, err := Open(ctx, path, MaxSize)
		if err != nil {
			return nil, err
		}
		files[i], err = readFile(ctx, path, budget.Reader(stream))
		_ = stream.Close()
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// IsManifest reports whether a file's name ends in .yaml, .yml or .json, in any case.
func IsManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// List returns the YAML and JSON files under dir, sorted by name within each folder. It follows links,
// and passes over hidden names: .git, editors' copies, and the ..data of a mounted ConfigMap.
func List(dir string) ([]string, error) {
	return list(dir, map[string]bool{})
}

func list(dir string, visited map[string]bool) ([]string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || visited[resolved] {
		return nil, err
	}
	visited[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, e.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			nested, err := list(path, visited)
			if err != nil {
				return nil, err
			}
			paths = append(paths, nested...)
		} else if IsManifest(path) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}
