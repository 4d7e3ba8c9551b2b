package extension

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// pollInterval is how often Wait reads the extension.
const pollInterval = 500 * time.Millisecond

// Patch returns the merge patch that moves the pin.
func (u *Upgrade) Patch() map[string]any {
	catalog := map[string]any{"version": u.To.Pin()}
	return map[string]any{"spec": map[string]any{"source": map[string]any{"catalog": catalog}}}
}

// Approve moves the pin. A pin names no digest, so Approve first resolves the version and pulls its bundle again. It
// writes nothing if the outcome or the extension has changed since the review.
func (u *Upgrade) Approve(ctx context.Context) error {
	changed := func(what string) error {
		return fmt.Errorf("%s has changed since it was checked, so nothing was approved; run the command again", what)
	}
	id := u.Extension.ID()
	o, e, err := u.client.get(ctx, id.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	now, err := u.client.prepare(ctx, e, u.To.Pin())
	switch {
	case e.Generation != u.Extension.Generation || managedBy(o) != u.ManagedBy:
		return changed(id.String())
	case err != nil:
		return err
	case now.bundle.Source != u.bundle.Source:
		return changed("the image of " + u.To.Name)
	case now.Digest != u.Digest:
		return changed(id.String())
	}
	patch := u.Patch()
	patch["metadata"] = map[string]any{"uid": e.UID, "resourceVersion": e.ResourceVersion}
	_, err = u.client.cluster.Write().Patch(ctx, extensionAddress(id.Name), patch)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return changed(id.String())
	} else if err != nil {
		return fmt.Errorf("moving the pin of %s: %w", id, err)
	}
	return nil
}

// Wait waits until OLM reports that it has installed the approved bundle. It fails at once if OLM gives up, or if
// someone moves the pin elsewhere.
func (u *Upgrade) Wait(ctx context.Context, timeout time.Duration) error {
	last := "its status could not be read"
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		_, e, err := u.client.get(ctx, u.Extension.Name)
		if err != nil {
			return false, err
		}
		var stopped bool
		last, stopped = e.progress()
		switch pin, _ := e.Pin(); {
		case !pin.Equals(u.To.Version):
			return false, fmt.Errorf("someone has changed %s to %q", pinField, e.Spec.Source.Catalog.Version)
		case e.runs(pin) && e.Status.Install.Bundle.Name != u.To.Name:
			return false, fmt.Errorf("OLM has installed %s instead", e.Status.Install.Bundle.Name)
		case stopped && !e.runs(pin):
			return false, errors.New(last)
		default:
			return e.runs(pin), nil
		}
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = fmt.Errorf("OLM has not installed it after %s, and keeps trying; %s", timeout, last)
	}
	if err != nil {
		return fmt.Errorf("the pin of %s was moved to %s, but: %w", u.Extension.ID(), u.To.Pin(), err)
	}
	return nil
}
