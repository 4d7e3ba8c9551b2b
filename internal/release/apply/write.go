package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/fields"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
)

func (r Runner) write(ctx context.Context, title string, c *plan.Change) error {
	var err error
	switch c.Action {
	case plan.Create:
		err = r.create(ctx, title, c)
	case plan.Update:
		_, err = r.rebasing(ctx, title, c, r.update)
	case plan.Delete:
		_, err = r.rebasing(ctx, title, c, r.delete)
	case plan.Recreate:
		err = r.recreate(ctx, title, c)
	case plan.Retain:
	}
	if status := new(*apierrors.StatusError); errors.As(err, status) {
		return fmt.Errorf("%s: cannot %s it: %s", c.Object, c.Action, plan.Refusal(c.Object, err))
	}
	return err
}

// rebasing makes a write that fails if the object has changed since the plan. After such a failure it works the
// change out again for the fresh object, and tries again if the result does nothing that the plan did not show. It
// returns the change as it was last tried.
func (r Runner) rebasing(ctx context.Context, title string, c *plan.Change, write func(context.Context, *plan.Change) error) (*plan.Change, error) {
	err := r.Cluster.WriteLocked(ctx, c.At, c.Live, func(live *kube.Object) error {
		if live == nil && c.Action != plan.Update {
			return nil
		}
		if live != c.Live {
			rebased, err := c.Rebase(live)
			if err != nil {
				return err
			}
			c = rebased
		}
		return r.RetryUntilServed(ctx, title, maybeOldSchema(c), func() error { return write(ctx, c) })
	})
	return c, err
}

// maybeOldSchema returns a function that reports whether an error may come from a server that still uses the CRD
// which the plan has just replaced.
func maybeOldSchema(c *plan.Change) func(error) bool {
	return func(err error) bool { return c.NewSchema && c.Action != plan.Delete && !apierrors.IsConflict(err) }
}

// update writes a changed object. If field managers have to change, it patches them first in a separate request,
// which cannot start a rollout.
func (r Runner) update(ctx context.Context, c *plan.Change) error {
	if len(c.Result.Diffs) == 0 && !c.Result.Adopting {
		return nil // An earlier attempt made the change, and its answer was lost.
	}
	version := c.Live.GetResourceVersion()
	if c.Shared { // An apply would remove the fields that another installation set under the same field manager.
		_, err := r.Cluster.Write().Patch(ctx, c.At, c.Result.Patch(version))
		return err
	}
	if c.Result.Managers != nil {
		answer, err := r.Cluster.Write().Patch(ctx, c.At, cluster.LockedTo(c.Live, fields.Patch(c.Result.Managers)))
		if err != nil {
			return err
		}
		version = answer.Metadata.ResourceVersion
	}
	switch c.Method() {
	case merge.NoApply:
		return r.updateWithoutApply(ctx, c, version)
	case merge.Apply:
		if err := r.applyAt(ctx, c, version); !cluster.LiveObjectUnreadable(err) {
			return err
		}
	case merge.PatchThenApply:
	}
	answer, err := r.Cluster.Write().Patch(ctx, c.At, c.Result.Patch(version))
	if err != nil {
		return err
	}
	return r.applyAt(ctx, c, answer.Metadata.ResourceVersion)
}

// applyAt applies the change provided that the object still has this resource version. It sends the UID too, because
// the apply would otherwise create a deleted object again.
func (r Runner) applyAt(ctx context.Context, c *plan.Change, version string) error {
	body := kube.WithOwnMetadata(c.Body())
	body.SetResourceVersion(version)
	body.SetUID(c.Live.GetUID())
	_, err := r.Cluster.Write().Apply(ctx, c.At, body, true)
	return err
}

func (r Runner) delete(ctx context.Context, c *plan.Change) error {
	return r.Cluster.Write().Delete(ctx, c.At, metav1.Preconditions{UID: new(c.Live.GetUID()), ResourceVersion: new(c.Live.GetResourceVersion())})
}

// recreate deletes an object, waits until it is gone, and creates its replacement.
func (r Runner) recreate(ctx context.Context, title string, c *plan.Change) error {
	c, err := r.rebasing(ctx, title, c, r.delete)
	if err != nil {
		return err
	}
	// The wait is vital, because giving up here would leave the object deleted.
	if err := r.wait(ctx, plan.Step{Title: title, Targets: []plan.Target{{At: c.At, Health: health.Gone}}, Vital: true}); err != nil {
		return err
	}
	return cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		if err := r.create(ctx, title, c); !cluster.StillHeld(err) || r.Overdue(spent) {
			return true, err
		}
		r.Progress.Report(title, "waiting for the cluster to release what the old "+c.Object.String()+" held")
		return false, nil
	})
}

// define writes a CRD that an earlier step has written too, so each change is first merged with the CRD as it is now.
func (r Runner) define(ctx context.Context, step plan.Step) error {
	for _, c := range step.Changes {
		fresh, err := r.Cluster.Get(ctx, c.At)
		if err == nil {
			c, err = c.Onto(fresh)
		}
		if err == nil {
			err = r.write(ctx, step.Title, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
