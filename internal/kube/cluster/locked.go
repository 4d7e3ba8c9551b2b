package cluster

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
)

// maxRereads limits how often WriteLocked tries again, because a controller may write the object all the time.
const maxRereads = 20

// WriteLocked calls write with the live object. The write must fail if the object has changed since it was read.
// After such a failure, WriteLocked reads the object again and calls write with it, or with nil if it is gone.
func (c *Client) WriteLocked(ctx context.Context, at kube.Address, live *kube.Object, write func(*kube.Object) error) error {
	for range maxRereads {
		err := write(live)
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		if live, err = c.Get(ctx, at); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s changes too often to be written safely; run the command again", at.ID)
}

// Amend reads an object and sends the merge patch that patchFor returns for it, locked to the version that was read.
// It writes nothing if the patch is nil or the object is gone.
func (c *Client) Amend(ctx context.Context, at kube.Address, patchFor func(*kube.Object) map[string]any) error {
	live, err := c.Get(ctx, at)
	if err != nil {
		return err
	}
	return c.WriteLocked(ctx, at, live, func(live *kube.Object) error {
		if live == nil {
			return nil
		}
		patch := patchFor(live)
		if patch == nil {
			return nil
		}
		if _, err := c.Write().Patch(ctx, at, LockedTo(live, patch)); err != nil {
			return fmt.Errorf("%s: %w", at.ID, err)
		}
		return nil
	})
}

// LockedTo adds live's resource version to a merge patch, so that the patch fails if the object has changed since.
func LockedTo(live *kube.Object, patch map[string]any) map[string]any {
	(&kube.Object{Object: patch}).SetResourceVersion(live.GetResourceVersion())
	return patch
}

// Poll calls try until try is done or fails. Each pause is a tenth of the time spent so far, within bounds, so that
// a short wait ends quickly and a long one puts little load on the server.
func Poll(ctx context.Context, try func(spent time.Duration) (done bool, err error)) error {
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
