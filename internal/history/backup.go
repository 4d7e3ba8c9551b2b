package history

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// backupHeader starts a backup. The rest is plain manifests, so that restoring needs no opgrade.
const backupHeader = `# opgrade backup, format 1
# Once the CRDs have these fields again, restore it with:
#   kubectl apply --server-side --force-conflicts -f FILE
`

// Selection picks the instances of one CRD for a backup.
type Selection struct {
	// Resources are where to read them, the preferred version first.
	Resources []schema.GroupVersionResource
	// Only, unless it is nil, names the instances.
	Only []release.ID
}

// Backup is a file of saved instances.
type Backup struct {
	Path      string
	Instances int
	// Version is set on a further file, for the instances that hold other values at that API version.
	// One file cannot have both forms, because applying the second would undo the first.
	Version string
}

// SaveInstances streams instances to new files in folder that only the user can read, and returns once they
// are on disk. It leaves no file if it fails, or if there is nothing to save.
func (s Store) SaveInstances(ctx context.Context, folder, name string, selections []Selection) ([]Backup, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	files := &backupFiles{folder: folder, prefix: name + "-" + time.Now().UTC().Format("20060102T150405Z")}
	backups, err := files.close(s.export(ctx, selections, files.write))
	if err != nil {
		return nil, fmt.Errorf("saving instances in %s: %w", folder, err)
	}
	return backups, nil
}

// export passes on each instance as a YAML document. The version is empty for the preferred one.
func (s Store) export(ctx context.Context, selections []Selection, write func(version string, document []byte) error) error {
	for _, selection := range selections {
		wanted, preferred := map[release.ID]bool{}, map[release.ID][sha256.Size]byte{}
		for _, id := range selection.Only {
			wanted[id] = true
		}
		for i, resource := range selection.Resources {
			for o, err := range s.Cluster.Objects(ctx, resource) {
				if err != nil {
					return err
				}
				id, version := release.IDOf(o), resource.Version
				switch {
				case selection.Only != nil && !wanted[id], i > 0 && preferred[id] == fingerprint(o):
					continue
				case i == 0:
					preferred[id], version = fingerprint(o), ""
				}
				document, err := yaml.Marshal(restorable(o).Object)
				if err == nil {
					err = write(version, append([]byte("---\n"), document...))
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func fingerprint(o *release.Object) [sha256.Size]byte {
	text, _ := json.Marshal(plan.Values(o)) // It came from JSON.
	return sha256.Sum256(text)
}

// restorable takes out of o what would make the server refuse it after it has changed or been deleted.
func restorable(o *release.Object) *release.Object {
	metadata := release.Map(o.Object, "metadata")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "managedFields", "selfLink", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		delete(metadata, field)
	}
	unstructured.RemoveNestedField(metadata, "annotations", corev1.LastAppliedConfigAnnotation)
	return o
}

// backupFiles are the files of one backup, each made when its first instance comes.
type backupFiles struct {
	folder, prefix string
	open           []*backupFile
}

type backupFile struct {
	Backup
	file   *os.File
	buffer *bufio.Writer
}

func (b *backupFiles) write(version string, document []byte) error {
	i := slices.IndexFunc(b.open, func(f *backupFile) bool { return f.Version == version })
	if i < 0 {
		if err := b.create(version); err != nil {
			return err
		}
		i = len(b.open) - 1
	}
	b.open[i].Instances++
	_, err := b.open[i].buffer.Write(document)
	return err
}

func (b *backupFiles) create(version string) error {
	if err := os.MkdirAll(b.folder, 0o700); err != nil {
		return err
	}
	pattern := b.prefix + "-*.yaml"
	if version != "" {
		pattern = b.prefix + "-*." + version + ".yaml"
	}
	file, err := os.CreateTemp(b.folder, pattern) // New, and with the mode 0600.
	if err != nil {
		return err
	}
	f := &backupFile{Backup{Path: file.Name(), Version: version}, file, bufio.NewWriter(file)}
	b.open = append(b.open, f)
	_, err = io.WriteString(f.buffer, backupHeader)
	return err
}

// close removes the files after a failure, so that nobody takes a part for the whole.
func (b *backupFiles) close(failure error) ([]Backup, error) {
	var backups []Backup
	for _, f := range b.open {
		failure = cmp.Or(failure, errors.Join(f.buffer.Flush(), f.file.Sync(), f.file.Close()))
		backups = append(backups, f.Backup)
	}
	if failure != nil {
		for _, f := range b.open {
			_ = os.Remove(f.Path)
		}
		return nil, failure
	}
	if folder, err := os.Open(b.folder); err == nil {
		_ = folder.Sync() // This makes the names last too, where the system can sync a folder.
		_ = folder.Close()
	}
	return backups, nil
}
