package backup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
)

// rewritesAttachment is the kind of attachment that holds a JSON stream of preview.Saved.
const rewritesAttachment = "instances"

// Writer records the instances that a revision rewrites, so that a rollback can restore them. The records are stored
// beside the revision. A Writer is not safe for concurrent use.
type Writer struct {
	store    history.Store
	revision history.Revision
	known    map[kube.ID][sha256.Size]byte
}

// NewWriter returns the Writer for a revision that is being applied. The caller must hold the lock.
func NewWriter(store history.Store, r history.Revision) *Writer {
	return &Writer{store: store, revision: r, known: map[kube.ID][sha256.Size]byte{}}
}

// Save records the instances, except those that it has already recorded with the same result.
func (w *Writer) Save(ctx context.Context, instances []preview.Saved) error {
	added := map[kube.ID][sha256.Size]byte{}
	err := w.store.Attach(ctx, w.revision, rewritesAttachment, func(out io.Writer) error {
		for _, s := range instances {
			id, sum := kube.IDOf(s.After), fingerprint(s.After)
			if w.known[id] == sum {
				continue
			}
			added[id] = sum
			saved := preview.Saved{Before: slim(s.Before), After: slim(s.After)}
			saved.Before.SetManagedFields(slices.DeleteFunc(s.Before.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
				return entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != ""
			}))
			if err := json.NewEncoder(out).Encode(saved); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		maps.Copy(w.known, added)
	}
	return err
}

// slim returns a copy of o without the server's metadata and with only the version in its status. A rollback restores
// nothing else of those parts, and they are often most of an instance.
func slim(o *kube.Object) *kube.Object {
	o = o.DeepCopy()
	kube.DropServerMetadata(o)
	maps.DeleteFunc(kube.Map(o.Object, "status"), func(key string, _ any) bool { return key != "version" })
	return o
}

// Rewritten returns what the Writers of a revision have recorded, oldest first.
func Rewritten(ctx context.Context, store history.Store, r history.Revision) ([]preview.Saved, error) {
	names, err := store.Attachments(ctx, r, rewritesAttachment)
	if err != nil {
		return nil, err
	}
	var all []preview.Saved
	for _, name := range names {
		content, err := store.ReadAttachment(ctx, name)
		if err == nil {
			all, err = appendSaved(all, content)
		}
		if err != nil {
			return nil, fmt.Errorf("the instances that revision %d of %s saved (Secret %s/%s.0) cannot be read: %w; "+
				"restore it, or delete it to roll back without them",
				r.Number, r.Installation, store.Namespace, name, err)
		}
	}
	return all, nil
}

func appendSaved(all []preview.Saved, content io.Reader) ([]preview.Saved, error) {
	for decoder := json.NewDecoder(content); ; {
		var saved preview.Saved
		switch err := decoder.Decode(&saved); {
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil || saved.Before == nil || saved.After == nil:
			return nil, errors.New("its content is damaged") // The decoder's own error could quote an instance.
		}
		all = append(all, saved)
	}
}
