package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

const (
	// settle is how long the server may take to use a new CRD, Namespace label or role.
	settle = 10 * time.Second
	// maxRebases bounds the race with a controller that writes the object all the time.
	maxRebases = 20
)

func (r Runner) write(ctx context.Context, title string, c *plan.Change) error {
	var err error
	switch c.Action {
	case plan.Create:
		err = r.create(ctx, title, c)
	case plan.Update:
		_, err = r.locked(ctx, title, c, r.update)
	case plan.Delete:
		_, err = r.locked(ctx, title, c, r.delete)
	case plan.Recreate:
		err = r.recreate(ctx, title, c)
	case plan.Retain:
	}
	if status := new(*apierrors.StatusError); errors.As(err, status) {
		return fmt.Errorf("%s: cannot %s it: %s", c.Object, c.Action, plan.Refusal(c.Object, err))
	}
	return err
}

// create does not force, so an object that someone has created meanwhile keeps its values.
func (r Runner) create(ctx context.Context, title string, c *plan.Change) error {
	err := r.persist(ctx, title, c, func() error {
		return cluster.Insist(ctx, func() error {
			_, err := r.Cluster.Write().Apply(ctx, c.At, c.Body(), false)
			return err
		})
	})
	if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		return c.Overtaken("was created by someone else")
	}
	return err
}

// locked runs a write that fails if the object has moved on, and then tries it on the fresh object if that
// is harmless. It returns the change as it was last tried.
func (r Runner) locked(ctx context.Context, title string, c *plan.Change, write func(context.Context, *plan.Change) error) (*plan.Change, error) {
	for range maxRebases {
		err := r.persist(ctx, title, c, func() error { return cluster.Retry(ctx, func() error { return write(ctx, c) }) })
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return c, err
		}
		fresh, err := r.Cluster.Get(ctx, c.At)
		if err != nil {
			return c, err
		}
		if fresh == nil && c.Action != plan.Update {
			return c, nil
		}
		rebased, err := c.Rebase(fresh)
		if err != nil {
			return c, err
		}
		c = rebased
	}
	return c, fmt.Errorf("%s changes too often to be written safely; run the command again", c.Object)
}

// update takes two requests if field managers must change first. Only the second can start a rollout.
func (r Runner) update(ctx context.Context, c *plan.Change) error {
	if len(c.Result.Diffs) == 0 && !c.Result.Adopting {
		return nil // A write whose answer was lost has done it.
	}
	version := c.Live.GetResourceVersion()
	if c.Result.Managers != nil {
		patch := map[string]any{"metadata": map[string]any{"resourceVersion": version, "managedFields": c.Result.Managers}}
		answer, err := r.Cluster.Write().Patch(ctx, c.At, patch)
		if err != nil {
			return err
		}
		version = answer.Metadata.ResourceVersion
	}
	// The version is the lock. Without the UID, the apply would bring a deleted object back.
	body := &release.Object{Object: maps.Clone(c.Body().Object)}
	body.Object["metadata"] = maps.Clone(release.Map(body.Object, "metadata"))
	body.SetResourceVersion(version)
	body.SetUID(c.Live.GetUID())
	_, err := r.Cluster.Write().Apply(ctx, c.At, body, true)
	return err
}

func (r Runner) delete(ctx context.Context, c *plan.Change) error {
	return r.Cluster.Write().Delete(ctx, c.At, metav1.Preconditions{UID: new(c.Live.GetUID()), ResourceVersion: new(c.Live.GetResourceVersion())})
}

func (r Runner) recreate(ctx context.Context, title string, c *plan.Change) error {
	c, err := r.locked(ctx, title, c, r.delete)
	if err != nil {
		return err
	}
	patient := r
	patient.Deadline = later(r.Deadline, time.Now().Add(settle)) // Giving up now would leave it deleted.
	if err := patient.wait(ctx, plan.Step{Title: title, Targets: []plan.Target{{At: c.At, Judge: health.Gone}}}); err != nil {
		return err
	}
	return r.create(ctx, title, c)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// persist repeats a write that can be expected to work soon: while a webhook is not yet served, and
// while the server catches up with the CRD that the plan has just changed.
func (r Runner) persist(ctx context.Context, title string, c *plan.Change, write func() error) error {
	for start := time.Now(); ; {
		err := write()
		switch {
		case err == nil || apierrors.IsConflict(err):
			return err
		case cluster.WebhookDown(err) && time.Now().Before(r.Deadline):
			r.Progress.Say(title, c.Object.String()+" waits for a webhook")
		case !c.NewSchema || c.Action == plan.Delete || time.Since(start) > settle:
			return err
		}
		if pause(ctx, start) != nil {
			return err
		}
	}
}
