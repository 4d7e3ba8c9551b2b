package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/release"
)

// attempts is how often a write is tried while others keep changing the instance.
const attempts = 20

// metadata is what one write needs to know of the one before.
type metadata struct {
	ResourceVersion string                      `json:"resourceVersion"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

// writeLocked writes a pending item. After a conflict it starts again from what replan makes of a fresh read.
func (f Fleet) writeLocked(ctx context.Context, item Item, replan func(*release.Object) Item, write func(Item) (metadata, error)) (Item, metadata) {
	var written metadata
	err := f.whileConflicting(ctx, item.Before, func(fresh *release.Object) (err error) {
		if fresh != nil {
			again := replan(fresh)
			if again.Outcome == Unchanged { // An earlier attempt got through unanswered, or someone else did the same.
				written = metadata{ResourceVersion: fresh.GetResourceVersion(), ManagedFields: fresh.GetManagedFields()}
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
func (f Fleet) whileConflicting(ctx context.Context, o *release.Object, try func(fresh *release.Object) error) error {
	err := try(nil)
	for attempt := 1; attempt < attempts && apierrors.IsConflict(err); attempt++ {
		if err := pause(ctx, rand.N(time.Duration(attempt)*10*time.Millisecond)); err != nil {
			return err
		}
		var fresh *release.Object
		if fresh, err = f.get(ctx, o.GetNamespace(), o.GetName()); err == nil {
			err = try(fresh)
		}
	}
	return err
}

// put sends the whole instance, because a merge patch cannot write a null, as in a receiver with no settings.
func (f Fleet) put(ctx context.Context, o *release.Object) (metadata, error) {
	body, meta := maps.Clone(o.Object), maps.Clone(release.Map(o.Object, "metadata"))
	delete(meta, "managedFields") // The server keeps its own.
	body["metadata"] = meta
	return f.send(ctx, o, body, func() *rest.Request { return f.Client.REST.Put().SetHeader("Content-Type", "application/json") })
}

func (f Fleet) patch(ctx context.Context, o *release.Object, patch map[string]any, subresource ...string) (metadata, error) {
	return f.send(ctx, o, patch, func() *rest.Request { return f.Client.REST.Patch(types.MergePatchType) }, subresource...)
}

// send may repeat a write, which is safe because each carries a resource version.
func (f Fleet) send(ctx context.Context, o *release.Object, content map[string]any, verb func() *rest.Request, subresource ...string) (metadata, error) {
	body, err := json.Marshal(content)
	if err != nil {
		return metadata{}, err
	}
	at := release.Address{ID: release.IDOf(o), Version: f.Kind.Version, Resource: f.Kind.Resource}
	var answer struct {
		Metadata metadata `json:"metadata"`
	}
	err = cluster.Retry(ctx, func() error {
		result := verb().AbsPath(append([]string{at.Collection(), at.Name}, subresource...)...).
			Param("fieldManager", release.Manager).Param("fieldValidation", metav1.FieldValidationStrict).Body(body).Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		raw, _ := result.Raw()
		return json.Unmarshal(raw, &answer)
	})
	return answer.Metadata, err
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
