package catalog

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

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

// stream calls visit for each document of a catalog. It returns a ref with which the same catalog can be read again.
// For an image, that is a reference by digest.
func stream(ctx context.Context, puller oci.Puller, ref string, visit visitor) (string, error) {
	if oci.IsRef(ref) {
		return streamImage(ctx, puller, ref, visit)
	}
	ref = manifest.Path(ref)
	files := []string{ref}
	if info, err := os.Stat(ref); err == nil && info.IsDir() {
		if files, err = manifest.List(ref); err != nil {
			return "", err
		}
	}
	budget := manifest.NewBudget(MaxSize)
	for _, file := range files {
		content, err := manifest.Open(ctx, file, MaxSize)
		if err != nil {
			return "", err
		}
		err = visit.all(ctx, manifest.Name(file), budget.Reader(content))
		_ = content.Close()
		if err != nil {
			return "", err
		}
	}
	return ref, nil
}

func streamImage(ctx context.Context, puller oci.Puller, ref string, visit visitor) (string, error) {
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
	part := oci.Part{Folder: cmp.Or(pulled.Labels[configsLabel], defaultConfigs), Limit: MaxSize}
	return pulled.Ref, pulled.Walk(part, func(name string, content io.Reader) error {
		return visit.all(ctx, name, content)
	})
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
