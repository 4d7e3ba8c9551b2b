package migrate

import (
	"context"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"opgrade.dev/opgrade/internal/kube"
)

// metadata carries the resource version and the managed fields from one write of an instance to the next.
type metadata = metav1.ObjectMeta

func metadataOf(o *kube.Object) metadata {
	return metadata{ResourceVersion: o.GetResourceVersion(), ManagedFields: o.GetManagedFields()}
}

// writeLocked writes an item whose change is still pending. After a conflict it reads the instance again, passes the
// fresh copy to replan, and writes the item that replan returns.
func (s Selection) writeLocked(ctx context.Context, item Item, replan func(*kube.Object) Item, write func(Item) (metadata, error)) (Item, metadata) {
	var written metadata
	err := s.whileConflicting(ctx, item.Before, func(fresh *kube.Object) (err error) {
		if fresh != nil {
			again := replan(fresh)
			// An earlier request succeeded although its answer was lost, or someone else has made the same change.
			if again.Outcome == Unchanged {
				written = metadataOf(fresh)
				return nil
			}
			if item = again; item.Outcome != Pending {
				return nil
			}
		}
		written, err = write(item)
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		item = item.with(Skipped, "it has been deleted")
	case err != nil:
		item = item.with(Failed, err.Error())
	case item.Outcome == Pending:
		item.Outcome = Written
	}
	return item, written
}

// whileConflicting calls try with nil first. After each conflict it reads o again and calls try with the result.
func (s Selection) whileConflicting(ctx context.Context, o *kube.Object, try func(fresh *kube.Object) error) error {
	first := true
	return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Factor: 1.2, Jitter: 2}, func() error {
		if first {
			first = false
			return try(nil)
		}
		fresh, err := s.get(ctx, s.addressOf(o))
		if err != nil {
			return err
		}
		return try(fresh)
	})
}

// put replaces the whole instance. A merge patch would not do, because it cannot write a null, such as an
// OpenTelemetry receiver without settings.
func (s Selection) put(ctx context.Context, o *kube.Object) (metadata, error) {
	body, meta := maps.Clone(o.Object), maps.Clone(kube.Map(o.Object, "metadata"))
	delete(meta, "managedFields") // The server keeps the live managedFields.
	body["metadata"] = meta
	answer, err := s.Client.Write().Replace(ctx, s.addressOf(o), &kube.Object{Object: body})
	return answer.Metadata, err
}

// patchMetadata sets the metadata fields that are not empty. A resource version among them acts as the precondition.
func (s Selection) patchMetadata(ctx context.Context, o *kube.Object, fields metadata) (metadata, error) {
	answer, err := s.Client.Write().Patch(ctx, s.addressOf(o), map[string]any{"metadata": fields})
	return answer.Metadata, err
}
