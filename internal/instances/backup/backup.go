// Package backup saves instances before an upgrade changes them.
//
// ToFolder and ToRevision write plain manifests, which the user can restore with kubectl. A Writer records each
// instance before and after it is rewritten, and a rollback reads those records with Rewritten.
package backup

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
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
)

// backupHeader starts each backup file. The rest of the file is plain manifests, so restoring it needs only kubectl.
const backupHeader = `# opgrade backup, format 1
# Once the CRDs have these fields again, restore it with:
#   kubectl apply --server-side --force-conflicts -f FILE
`

// manifestsAttachment is the kind of attachment that holds a backup of a run that has no folder for backups.
const manifestsAttachment = "backup"

// Selection picks the instances of one CRD for a backup.
type Selection struct {
	// Resources are the API versions at which the instances are read, with the preferred version first.
	Resources []schema.GroupVersionResource
	// Only names the instances to save. If it is nil, all instances are saved.
	Only []kube.ID
	// Object is a single instance that the caller has already read. If it is set, Resources is not used.
	Object *kube.Object

	saved Fingerprints
}

// Fingerprints hold a hash of the values with which each instance was last saved, for each API version.
type Fingerprints map[versionedID][sha256.Size]byte

type versionedID struct {
	id         kube.ID
	apiVersion string
}

// Except returns selections that skip the instances which f already has with their present values. Saving the result
// adds to f, so that a series of backups holds each state of an instance once.
func (f Fingerprints) Except(selections []Selection) []Selection {
	selections = slices.Clone(selections)
	for i := range selections {
		selections[i].saved = f
	}
	return selections
}

// add records o's values, and reports whether they differ from the recorded ones. With a nil f it always reports
// true.
func (f Fingerprints) add(o *kube.Object) bool {
	if f == nil {
		return true
	}
	key, values := versionedID{kube.IDOf(o), o.GetAPIVersion()}, fingerprint(o)
	isNew := f[key] != values
	f[key] = values
	return isNew
}

// File is a file of saved instances.
type File struct {
	Path      string
	Instances int
	// Version is the API version of the file's instances, and is empty for the main file. An instance that shows other
	// values at another API version also goes into a file for that version. If one file had both copies, applying the
	// second would undo the first.
	Version string
}

// ToFolder streams the selected instances to new files in folder, and returns once they are on disk. Only the user
// can read the files. It leaves no file behind if it fails, or if there is nothing to save.
func ToFolder(ctx context.Context, client *cluster.Client, folder, name string, selections []Selection) ([]File, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	files := &backupFiles{folder: folder, prefix: name + "-" + time.Now().UTC().Format("20060102T150405Z")}
	backups, err := files.close(export(ctx, client, selections, files.write))
	if err != nil {
		return nil, fmt.Errorf("saving instances in %s: %w", folder, err)
	}
	return backups, nil
}

// ToRevision stores the selected instances in Secrets beside a revision. The caller must hold the lock.
func ToRevision(ctx context.Context, store history.Store, r history.Revision, selections []Selection) error {
	return store.Attach(ctx, r, manifestsAttachment, func(out io.Writer) error {
		return export(ctx, store.Cluster, selections, func(version string, document []byte) error {
			if version != "" { // Applying this copy would undo the main one, so it is stored as a YAML comment.

				document = append([]byte("# "), bytes.ReplaceAll(bytes.TrimSuffix(document, []byte("\n")), []byte("\n"), []byte("\n# "))...)
			}
			_, err := fmt.Fprintf(out, "%s\n", document)
			return err
		})
	})
}

// export calls write with each selected instance as a YAML document. The version is empty for the preferred one.
func export(ctx context.Context, client *cluster.Client, selections []Selection, write func(version string, document []byte) error) error {
	for _, selection := range selections {
		err := read(ctx, client, selection, func(version string, o *kube.Object) error {
			if !selection.saved.add(o) {
				return nil
			}
			kube.DropServerMetadata(o) // With a UID or resource version, the server could refuse the restore.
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

// read calls use with each selected instance at the preferred API version, and again at each other version at which
// the instance has different values.
func read(ctx context.Context, client *cluster.Client, selection Selection, use func(version string, o *kube.Object) error) error {
	if selection.Object != nil {
		return use("", selection.Object.DeepCopy())
	}
	wanted, preferred := map[kube.ID]bool{}, map[kube.ID][sha256.Size]byte{}
	for _, id := range selection.Only {
		wanted[id] = true
	}
	for i, resource := range selection.Resources {
		for o, err := range client.Objects(ctx, resource) {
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
	text, _ := json.Marshal(preview.Values(o)) // The values came from JSON, so they encode.
	return sha256.Sum256(text)
}
