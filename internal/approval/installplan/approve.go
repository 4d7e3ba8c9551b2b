package installplan

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Approve sets spec.approved on the InstallPlan. It returns ErrChanged instead if the InstallPlan, its bundles or its
// operators have changed since Read, or if a newer InstallPlan has superseded it.
func (p *Pending) Approve(ctx context.Context) error {
	namespaces, err := ReadNamespaces(ctx, p.client, p.Plan.Namespace)
	if err != nil {
		return err
	}
	now, err := read(ctx, p.client, p.Plan)
	if err != nil {
		return err
	}
	if now.digest != p.Digest || len(namespaces) == 0 ||
		newPending(p.client, namespaces[0], now).namespaceState != p.namespaceState {
		return ErrChanged
	}
	at := planAddress(p.Plan)
	_, err = p.client.Write().Patch(ctx, at, map[string]any{
		"metadata": map[string]any{"uid": now.plan.UID, "resourceVersion": now.plan.ResourceVersion},
		"spec":     map[string]any{"approved": true},
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrChanged
	}
	if err != nil {
		return fmt.Errorf("approving %s: %w", at.ID, err)
	}
	return nil
}
