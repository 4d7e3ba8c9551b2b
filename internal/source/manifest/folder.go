package manifest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

// ReadFolder reads the files that List finds in dir, up to a total of MaxSize bytes.
func ReadFolder(ctx context.Context, dir string) ([]File, error) {
	paths, err := List(dir)
	if err != nil {
		return nil, err
	}
	return readListed(ctx, dir, paths)
}

// readTree is ReadFolder for a folder that Flux deploys. A subfolder with a kustomization is built, and not searched.
func readTree(ctx context.Context, dir string) ([]File, error) {
	paths, err := ListAll(dir)
	if err != nil {
		return nil, err
	}
	var plain, built []string
	for _, path := range paths {
		outermost := ""
		for sub := filepath.Dir(path); sub != filepath.Clean(dir); sub = filepath.Dir(sub) {
			if containsFile(sub, konfig.RecognizedKustomizationFileNames()...) {
				outermost = sub
			}
		}
		if outermost != "" {
			built = append(built, outermost)
		} else if IsManifest(path) {
			plain = append(plain, path)
		}
	}
	files, err := readListed(ctx, dir, plain)
	if err != nil {
		return nil, err
	}
	for _, sub := range slices.Compact(built) {
		output, err := kustomize(sub)
		if err != nil {
			return nil, err
		}
		files = append(files, output...)
	}
	return files, nil
}

// readListed reads files of the folder dir, none of which may be a kustomization.
func readListed(ctx context.Context, dir string, paths []string) ([]File, error) {
	budget := NewBudget(MaxSize)
	files := make([]File, len(paths))
	for i, path := range paths {
		if IsKustomization(path) {
			return nil, fmt.Errorf("%s: a kustomization inside the folder %s; "+
				"give the kustomization's own folder as the source", path, dir)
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

// IsHidden reports whether List skips a file for its name or a folder's, given its slash-separated path below the
// listed folder.
func IsHidden(path string) bool { return strings.Contains("/"+path, "/.") }

// IsManifest reports whether a file's name ends in .yaml, .yml or .json, in any case.
func IsManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// List returns the YAML and JSON files under dir, sorted by name within each folder. It follows symbolic links, and
// skips hidden names such as .git, editors' temporary files and the ..data of a mounted ConfigMap. An unreadable entry
// is an error, because an upgrade would prune any objects that were missed.
func List(dir string) ([]string, error) {
	paths, err := ListAll(dir)
	return slices.DeleteFunc(paths, func(path string) bool { return !IsManifest(path) }), err
}

// ListAll is like List, but also returns the regular files with other extensions.
func ListAll(dir string) ([]string, error) { return list(dir, map[string]bool{}) }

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
	if len(entries) == 0 && isSubmodule(resolved) {
		return nil, fmt.Errorf("%s: a Git submodule that is not checked out; run git submodule update --init", dir)
	}
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, e.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, unreadableEntry(path, err)
		}
		if info.IsDir() {
			nested, err := list(path, visited)
			if err != nil {
				return nil, err
			}
			paths = append(paths, nested...)
		} else if IsManifest(path) || info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

func unreadableEntry(path string, err error) error {
	if target, linkErr := os.Readlink(path); linkErr == nil {
		return fmt.Errorf("%s: the link to %s cannot be followed (%w), and may stand for manifests; "+
			"restore its target, or remove it", path, target, errors.Unwrap(err))
	}
	return err
}

// containsFile reports whether dir has a file with one of the names.
func containsFile(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}
