package history

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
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
	Only []kube.ID
	// Object, unless it is nil, is an instance that has been read already, and takes the place of Resources.
	Object *kube.Object

	saved Fingerprints
}

// Fingerprints stand for the values with which instances have been saved, at each API version.
type Fingerprints map[versionedID][sha256.Size]byte

type versionedID struct {
	id         kube.ID
	apiVersion string
}

// Except returns the selections without the instances that f has with their present values.
// Saving the result adds to f, so that a series of backups holds each state of an instance once.
func (f Fingerprints) Except(selections []Selection) []Selection {
	selections = slices.Clone(selections)
	for i := range selections {
		selections[i].saved = f
	}
	return selections
}

// add reports whether o is new to f. A nil f keeps nothing.
func (f Fingerprints) add(o *kube.Object) bool {
	if f == nil {
		return true
	}
	key, values := versionedID{kube.IDOf(o), o.GetAPIVersion()}, fingerprint(o)
	isNew := f[key] != values
	f[key] = values
	return isNew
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

// AttachBackup keeps a backup beside a revision. The caller holds the lock.
func (s Store) AttachBackup(ctx context.Context, r Revision, selections []Selection) error {
	return s.attach(ctx, r, backupKind, func(out io.Writer) error {
		return s.export(ctx, selections, func(version string, document []byte) error {
			if version != "" { // It would undo the preferred form, so it is kept as a comment.
				document = append([]byte("# "), bytes.ReplaceAll(bytes.TrimSuffix(document, []byte("\n")), []byte("\n"), []byte("\n# "))...)
			}
			_, err := fmt.Fprintf(out, "%s\n", document)
			return err
		})
	})
}

// export passes on each instance as a YAML document. The version is empty for the preferred one.
func (s Store) export(ctx context.Context, selections []Selection, write func(version string, document []byte) error) error {
	for _, selection := range selections {
		err := s.read(ctx, selection, func(version string, o *kube.Object) error {
			if !selection.saved.add(o) {
				return nil
			}
			kube.DropServerMetadata(o) // It would make the server refuse the instance once that has changed or gone.
			document, err := yaml.Marshal(o.Object)
			if err != nil {
				return err
			}
			return write(version, append([]byte("---\n"), document...))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// read passes on each selected instance at the preferred version, and at any other where it has other values.
func (s Store) read(ctx context.Context, selection Selection, use func(version string, o *kube.Object) error) error {
	if selection.Object != nil {
		return use("", selection.Object.DeepCopy())
	}
	wanted, preferred := map[kube.ID]bool{}, map[kube.ID][sha256.Size]byte{}
	for _, id := range selection.Only {
		wanted[id] = true
	}
	for i, resource := range selection.Resources {
		for o, err := range s.Cluster.Objects(ctx, resource) {
			if err != nil {
				return err
			}
			id, version := kube.IDOf(o), resource.Version
			switch {
			case selection.Only != nil && !wanted[id], i > 0 && preferred[id] == fingerprint(o):
				continue
			case i == 0:
				preferred[id], version = fingerprint(o), ""
			}
			if err := use(version, o); err != nil {
				return err
			}
		}
	}
	return nil
}

func fingerprint(o *kube.Object) [sha256.Size]byte {
	text, _ := json.Marshal(preview.Values(o)) // It came from JSON.
	return sha256.Sum256(text)
}
