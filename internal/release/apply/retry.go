package apply

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

const (
	// settle is how long the server may take to use a new CRD, Namespace label or role.
	settle = 10 * time.Second
	// maxRebases bounds the race with a controller that writes the object all the time.
	maxRebases = 20
)

// poll calls try until that is done or fails. It pauses for a tenth of the time spent so far, within bounds:
// quick at first, and gentle on the server later.
func poll(ctx context.Context, try func(spent time.Duration) (done bool, err error)) error {
	for start := time.Now(); ; {
		if done, err := try(time.Since(start)); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(max(time.Since(start)/10, 25*time.Millisecond), time.Second)):
		}
	}
}

// overdue reports whether a wait that the plan cannot do without must end. Even past the deadline it gets a moment.
func (r Runner) overdue(spent time.Duration) bool {
	return spent > settle && time.Now().After(r.Deadline)
}

// retryUntilServed repeats work while a webhook does not answer, as a pod is ready a moment before its Service leads to it,
// and for a moment while early says that the server has not caught up with a new CRD. early can be nil.
func (r Runner) retryUntilServed(ctx context.Context, title string, early func(error) bool, work func() error) error {
	return poll(ctx, func(spent time.Duration) (bool, error) {
		switch err := work(); {
		case cluster.WebhookDown(err) && time.Now().Before(r.Deadline):
			r.Progress.Report(title, "waiting for a webhook")
		case err == nil || early == nil || !early(err) || spent > settle:
			return true, err
		}
		return false, nil
	})
}

// locked runs a write that fails if the object has moved on since it was read, and then runs it on the fresh
// object, which is nil if that is gone.
func (r Runner) locked(ctx context.Context, at kube.Address, live *kube.Object, write func(*kube.Object) error) error {
	for range maxRebases {
		err := write(live)
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		if live, err = r.Cluster.Get(ctx, at); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s changes too often to be written safely; run the command again", at.ID)
}

// amend sends the merge patch that of makes of the live object, unless that is nil or the object is gone.
func (r Runner) amend(ctx context.Context, at kube.Address, of func(*kube.Object) map[string]any) error {
	live, err := r.Cluster.Get(ctx, at)
	if err != nil {
		return err
	}
	return r.locked(ctx, at, live, func(live *kube.Object) error {
		if live == nil {
			return nil
		}
		patch := of(live)
		if patch == nil {
			return nil
		}
		if _, err := r.Cluster.Write().Patch(ctx, at, lockedTo(live, patch)); err != nil {
			return fmt.Errorf("%s: %w", at.ID, err)
		}
		return nil
	})
}

// lockedTo makes a merge patch fail unless the object is still as live has it.
func lockedTo(live *kube.Object, patch map[string]any) map[string]any {
	(&kube.Object{Object: patch}).SetResourceVersion(live.GetResourceVersion())
	return patch
}

func managersPatch(entries []metav1.ManagedFieldsEntry) map[string]any {
	return map[string]any{"metadata": map[string]any{"managedFields": entries}}
}
