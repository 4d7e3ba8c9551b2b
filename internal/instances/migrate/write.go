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

// metadata is what one write needs to know of the one before: the resource version, and the managed fields.
type metadata = metav1.ObjectMeta

func metadataOf(o *kube.Object) metadata {
	return metadata{ResourceVersion: o.GetResourceVersion(), ManagedFields: o.GetManagedFields()}
}

// writeLocked writes a pending item. After a conflict it starts again from what replan makes of a fresh read.
func (f Selection) writeLocked(ctx context.Context, item Item, replan func(*kube.Object) Item, write func(Item) (metadata, error)) (Item, metadata) {
	var written metadata
	err := f.whileConflicting(ctx, item.Before, func(fresh *kube.Object) (err error) {
		if fresh != nil {
			again := replan(fresh)
			if again.Outcome == Unchanged { // An earlier attempt got through unanswered, or someone else did the same.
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

// whileConflicting calls try with nil, and after each conflict with a fresh read of o.
func (f Selection) whileConflicting(ctx context.Context, o *kube.Object, try func(fresh *kube.Object) error) error {
	first := true
	return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Factor: 1.2, Jitter: 2}, func() error {
		if first {
			first = false
			return try(nil)
		}
		fresh, err := f.get(ctx, f.addressOf(o))
		if err != nil {
			return err
		}
		return try(fresh)
	})
}

// put sends the whole instance, because a merge patch cannot write a null, as in a receiver with no settings.
func (f Selection) put(ctx context.Context, o *kube.Object) (metadata, error) {
	body, meta := maps.Clone(o.Object), maps.Clone(kube.Map(o.Object, "metadata"))
	delete(meta, "managedFields") // The server keeps its own.
	body["metadata"] = meta
	answer, err := f.Client.Write().Replace(ctx, f.addressOf(o), &kube.Object{Object: body})
	return answer.Metadata, err
}

// patchMetadata sets the fields that are not empty. The resource version among them is the lock.
func (f Selection) patchMetadata(ctx context.Context, o *kube.Object, fields metadata) (metadata, error) {
	answer, err := f.Client.Write().Patch(ctx, f.addressOf(o), map[string]any{"metadata": fields})
	return answer.Metadata, err
}
