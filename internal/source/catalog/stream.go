package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
)

// MaxSize is the maximum size of a catalog in bytes, counting all its files or all its unpacked image layers.
const MaxSize = 4 << 30

const (
	configsLabel   = "operators.operatorframework.io.index.configs.v1"
	databaseLabel  = "operators.operatorframework.io.index.database.v1"
	defaultConfigs = "/configs"
)

type visitor func(manifest.Document) error

// stream calls start, and then the visitor that start returns for each document of a catalog. It may begin again by
// calling start a second time. It returns a ref with which the same catalog can be read again. For an image, that is a
// reference by digest.
func stream(ctx context.Context, puller oci.Puller, ref string, start func() visitor) (string, error) {
	if oci.IsRef(ref) {
		return streamImage(ctx, puller, ref, start)
	}
	ref = manifest.Path(ref)
	visit := start()
	files, read := []string{ref}, visit.all
	if info, err := os.Stat(ref); err == nil && info.IsDir() {
		if files, err = listFolder(ref); err != nil {
			return "", err
		}
		read = visit.file
	}
	budget := manifest.NewBudget(MaxSize)
	for _, file := range files {
		content, err := manifest.Open(ctx, file, MaxSize)
		if err != nil {
			return "", err
		}
		err = read(ctx, manifest.Name(file), budget.Reader(content))
		_ = content.Close()
		if err != nil {
			return "", err
		}
	}
	return ref, nil
}

// listFolder returns the files in a catalog's folder that no ignoreFile names.
func listFolder(root string) ([]string, error) {
	all, err := manifest.ListAll(root)
	if err != nil {
		return nil, err
	}
	var files []string
	rules, folder := ignoreRules{}, os.DirFS(root)
	for _, file := range all {
		relative, _ := filepath.Rel(root, file) // ListAll returns only paths below the root.
		relative = filepath.ToSlash(relative)
		for dir := relative; dir != "."; {
			dir = path.Dir(dir)
			if _, known := rules[dir]; known {
				break
			}
			if err := rules.readFrom(folder, dir); err != nil {
				return nil, fmt.Errorf("%s: %w", root, err)
			}
		}
		if !rules.ignore(relative) {
			files = append(files, file)
		}
	}
	return files, nil
}

func (r ignoreRules) readFrom(root fs.FS, dir string) error {
	file, err := root.Open(path.Join(dir, ignoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		r[dir] = nil
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return r.read(dir, file)
}

func streamImage(ctx context.Context, puller oci.Puller, ref string, start func() visitor) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, manifest.DownloadTimeout)
	defer cancel()
	pulled, err := puller.Open(ctx, ref)
	if err != nil {
		return "", err
	}
	if pulled.Labels[configsLabel] == "" && pulled.Labels[databaseLabel] != "" {
		return "", fmt.Errorf("%s: a SQLite catalog, and only file-based ones are supported; "+
			"convert it with opm migrate", pulled.Ref)
	}
	rules := ignoreRules{}
	outdated, err := walkImage(ctx, pulled, rules, start())
	if outdated {
		_, err = walkImage(ctx, pulled, rules, start())
	}
	return pulled.Ref, err
}

// walkImage visits an image's catalog, and adds to the rules as it finds them. An ignoreFile usually precedes the files
// that it names. If one came too late, walkImage reports that what it visited is outdated.
func walkImage(ctx context.Context, pulled *oci.Image, rules ignoreRules, visit visitor) (outdated bool, _ error) {
	folder := strings.Trim(path.Clean("/"+cmp.Or(pulled.Labels[configsLabel], defaultConfigs)), "/")
	ignored, names := map[string]bool{}, manifest.NewBudget(maxGraphSize)
	var unreadable error
	err := pulled.Walk(oci.Part{Folders: []string{folder}, Limit: MaxSize}, func(name string, content io.Reader) error {
		if path.Base(name) == ignoreFile {
			return rules.read(path.Dir(name), content)
		}
		if unreadable != nil || manifest.IsHidden(strings.TrimPrefix(name, folder)) {
			return nil
		}
		if ignored[name] = rules.ignore(name); !ignored[name] {
			if err := visit.file(ctx, name, content); err != nil {
				unreadable = fmt.Errorf("%s: %w", pulled.Ref, err)
			}
		}
		return names.Spend(int64(recordOverhead + len(name)))
	})
	for name, was := range ignored {
		outdated = outdated || err == nil && rules.ignore(name) != was
	}
	return outdated, cmp.Or(unreadable, err)
}

// file visits a file that was found in a catalog's folder. Like opm, it reads a file whatever its extension.
func (visit visitor) file(ctx context.Context, name string, content io.Reader) error {
	if manifest.IsManifest(name) {
		return visit.all(ctx, name, content)
	}
	if content = withSchema(content); content == nil {
		return nil
	}
	if err := visit.all(ctx, name, content); err != nil {
		return fmt.Errorf("%w; if this file is no part of the catalog, name it in %s", err, ignoreFile)
	}
	return nil
}

func (visit visitor) all(ctx context.Context, name string, content io.Reader) error {
	for document, err := range manifest.Documents(name, content) {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if err := visit(document); err != nil {
			return err
		}
	}
	return nil
}
