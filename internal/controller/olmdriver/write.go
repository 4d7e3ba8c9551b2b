package olmdriver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/kube"
)

// write is one change to one object. It creates the object if before is nil, and deletes it if after is nil.
type write struct {
	kind          kind
	before, after client.Object
	// status is true if the write goes to the status subresource.
	status bool
	// done is the condition to report after the write. If its Type is empty, the observed condition is kept.
	done driver.Condition
}

// action wraps a write as a driver.Action.
func (d *Driver) action(s *state, w write) driver.Action {
	verb, o := "update", cmp.Or(w.after, w.before)
	if w.before == nil {
		verb = "create"
	} else if w.after == nil {
		verb = "delete"
	}
	id := kube.ID{Kind: string(w.kind), Namespace: o.GetNamespace(), Name: cmp.Or(o.GetName(), o.GetGenerateName())}
	return driver.Action{Description: fmt.Sprintf("%s %s", verb, id), Run: func(ctx context.Context) ([]driver.Condition, error) {
		if err := d.send(ctx, w); err != nil {
			return nil, err
		}
		d.awaitCache(ctx, s, w)
		if w.done.Type == "" {
			return nil, nil
		}
		if w.before == nil && w.kind != kindNamespace {
			related := w.kind.related(w.after)
			related.Properties.CreatedByPolicy = true
			return []driver.Condition{w.done.About(related)}, nil
		}
		return []driver.Condition{w.done}, nil
	}}
}

// send makes a write, provided that the object is still the one that was observed. Updates are patches, so that they
// keep any fields of a newer OLM that opgrade's Go types lack.
func (d *Driver) send(ctx context.Context, w write) error {
	switch {
	case w.before == nil && w.kind == kindGroup:
		return d.createGroup(ctx, w.after)
	case w.before == nil:
		return d.writer.Create(ctx, w.after)
	case w.after == nil:
		only := client.Preconditions{UID: new(w.before.GetUID())}
		// Someone may have just approved the InstallPlan, so delete it only if it is unchanged.
		if w.kind == kindPlan {
			only.ResourceVersion = new(w.before.GetResourceVersion())
		}
		background := client.PropagationPolicy(metav1.DeletePropagationBackground)
		return client.IgnoreNotFound(d.writer.Delete(ctx, w.reference(), only, background))
	case w.status:
		return d.writer.Status().Patch(ctx, w.after, lockedPatch(w.before))
	}
	return d.writer.Patch(ctx, w.after, lockedPatch(w.before))
}

func lockedPatch(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

func (w write) reference() *metav1.PartialObjectMetadata {
	o, reference := cmp.Or(w.after, w.before), driver.Metadata(w.kind.groupVersion())
	reference.Namespace, reference.Name = o.GetNamespace(), o.GetName()
	return reference
}

// createGroup creates an OperatorGroup after confirming with the API server that the namespace has none. A generated
// name never conflicts, and a second OperatorGroup would break every operator in the namespace.
func (d *Driver) createGroup(ctx context.Context, group client.Object) error {
	d.creatingGroup.Lock()
	defer d.creatingGroup.Unlock()
	var existing operatorsv1.OperatorGroupList
	if err := d.live.List(ctx, &existing, client.InNamespace(group.GetNamespace())); err != nil {
		return err
	}
	if len(existing.Items) > 0 {
		return driver.ErrStale
	}
	return d.writer.Create(ctx, group)
}

// awaitCache waits until the cache reflects a write. Otherwise the next pass would report the old state again, and
// would forget that the policy created the object.
func (d *Driver) awaitCache(ctx context.Context, s *state, w write) {
	if w.before != nil && w.after != nil && w.before.GetResourceVersion() == w.after.GetResourceVersion() {
		return // The server found nothing to change.
	}
	reader, seen := s.reader, client.Object(w.reference())
	if w.kind == kindCRD {
		reader = d.caches.definitions
	} else if w.kind != kindNamespace {
		seen = cmp.Or(w.after, w.before).DeepCopyObject().(client.Object)
	}
	key := client.ObjectKeyFromObject(seen)
	_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, syncTimeout, true, func(ctx context.Context) (bool, error) {
		err := reader.Get(ctx, key, seen)
		if apierrors.IsNotFound(err) {
			return w.before != nil, nil
		}
		return w.before == nil || seen.GetResourceVersion() != w.before.GetResourceVersion(), err
	})
}
