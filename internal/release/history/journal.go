package history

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
)

// Journal keeps, beside a revision, the instances that it rewrites. It is not safe for concurrent use.
type Journal struct {
	store    Store
	revision Revision
	known    map[kube.ID][sha256.Size]byte
}

// Journal returns the journal of a revision that is being applied. The caller holds the lock.
func (s Store) Journal(r Revision) *Journal {
	return &Journal{store: s, revision: r, known: map[kube.ID][sha256.Size]byte{}}
}

// Save adds those of the instances that the journal does not have in that form yet.
func (j *Journal) Save(ctx context.Context, instances []preview.Saved) error {
	added := map[kube.ID][sha256.Size]byte{}
	err := j.store.attach(ctx, j.revision, savedKind, func(out io.Writer) error {
		for _, s := range instances {
			id, sum := kube.IDOf(s.After), fingerprint(s.After)
			if j.known[id] == sum {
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
		maps.Copy(j.known, added)
	}
	return err
}

// slim drops what a rollback does not restore, which is often most of an instance.
func slim(o *kube.Object) *kube.Object {
	o = o.DeepCopy()
	kube.DropServerMetadata(o)
	maps.DeleteFunc(kube.Map(o.Object, "status"), func(key string, _ any) bool { return key != "version" })
	return o
}

// Saved returns what a revision's journal holds, oldest first.
func (s Store) Saved(ctx context.Context, r Revision) ([]preview.Saved, error) {
	numbers, err := s.attachments(ctx, r, savedKind)
	if err != nil {
		return nil, err
	}
	var all []preview.Saved
	for _, number := range numbers {
		content, err := s.attachment(ctx, attachmentName(r, savedKind, number))
		if err == nil {
			all, err = appendSaved(all, content)
		}
		if err != nil {
			return nil, fmt.Errorf("the instances that revision %d of %s saved (Secret %s/%s.0) cannot be read: %w; restore it, or delete it to roll back without them",
				r.Number, r.Installation, s.Namespace, attachmentName(r, savedKind, number), err)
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
