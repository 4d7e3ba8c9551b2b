package controller

import (
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// confirm returns driver.ErrStale if the policy was changed or deleted while the checks ran.
func (r *reconciler) confirm(ctx context.Context, p *policy.Policy) error {
	now := emptyPolicy(p.Key.Group)
	err := r.reader().Get(ctx, client.ObjectKeyFromObject(p.Object), now)
	if apierrors.IsNotFound(err) || err == nil && now.GetResourceVersion() != p.Object.GetResourceVersion() {
		return driver.ErrStale
	}
	return err
}

// confirmNeighbours returns driver.ErrStale if any policy that may apply to a shared InstallPlan has changed. It reads
// from the API server, because a new policy must prevent an approval even before the cache has seen it.
func (r *reconciler) confirmNeighbours(ctx context.Context, namespace string, known []*kube.Object) error {
	now, err := r.policies.listFrom(ctx, r.reader(), client.InNamespace(r.options.Namespace))
	if err == nil && !maps.Equal(fingerprints(known, namespace), fingerprints(now, namespace)) {
		return driver.ErrStale
	}
	return err
}

// fingerprints returns a fingerprint of each policy that may apply to the namespace. A fingerprint changes whenever the
// policy's spec or annotations do.
func fingerprints(policies []*kube.Object, namespace string) map[policy.Key]string {
	found := map[policy.Key]string{}
	for _, o := range policies {
		if mayConcern(o, namespace, "") {
			found[policy.KeyOf(o)] = fmt.Sprint(o.GetUID(), o.GetGeneration(), o.GetAnnotations())
		}
	}
	return found
}
