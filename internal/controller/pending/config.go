package pending

import (
	"context"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// ConfigOf returns the subscription.config of the enforced policy that manages an installation, or nil if there is
// none. known is false if the user may not list policies, or if policies name the installation but there is not
// exactly one that is valid and enforced.
func ConfigOf(
	ctx context.Context, client *cluster.Client, stateNamespace, installation string,
) (config *olm.SubscriptionConfig, known bool, _ error) {
	resource := policy.Native.Kind().GroupVersion().WithResource(v1alpha1.Resource) // OCM's policies have no catalog.
	at := kube.ListOf(resource, v1alpha1.Kind)
	at.Namespace = stateNamespace
	objects, err := client.List(ctx, at, "", nil)
	switch {
	case apierrors.IsForbidden(err):
		return nil, false, nil
	case err != nil && !apierrors.IsNotFound(err):
		return nil, false, err
	}
	var named, enforced []*policy.Policy
	for _, o := range objects {
		p, invalid := policy.Decode(ctx, o, nil)
		if p.Spec.Catalog == nil || p.Package() != installation || p.Rules.MustNotHave {
			continue
		}
		if named = append(named, p); invalid == nil && p.Rules.Enforce {
			enforced = append(enforced, p)
		}
	}
	if len(enforced) == 1 {
		return enforced[0].Spec.Subscription.Config, true, nil
	}
	return nil, len(named) == 0, nil
}
