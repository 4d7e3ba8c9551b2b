package installplan

import (
	"context"
	"errors"
	"maps"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// ErrNoOLM means that the cluster does not serve OLM's API.
var ErrNoOLM = errors.New("OLM is not installed")

// ReadNamespaces reads OLM's objects in each namespace that has Subscriptions, and returns the namespaces sorted by name. An
// empty namespace means all namespaces.
func ReadNamespaces(ctx context.Context, client *cluster.Client, namespace string) ([]Namespace, error) {
	subscriptions, err := list(ctx, client, address(olm.SubscriptionKind, "subscriptions", namespace, ""),
		"", DecodeSubscription)
	if apierrors.IsNotFound(err) {
		return nil, ErrNoOLM
	}
	plans, plansErr := list(ctx, client, address(olm.InstallPlanKind, "installplans", namespace, ""), "", DecodePlan)
	csvs, csvsErr := list(ctx, client, address(olm.ClusterServiceVersionKind, "clusterserviceversions", namespace, ""),
		"!"+olm.CopiedLabelKey, DecodeCSV)
	if err := errors.Join(err, plansErr, csvsErr); err != nil {
		return nil, err
	}
	var namespaces []Namespace
	for _, name := range slices.Sorted(maps.Keys(subscriptions)) {
		namespaces = append(namespaces, Namespace{
			Name: name, Subscriptions: subscriptions[name], Plans: plans[name], CSVs: csvs[name],
		})
	}
	return namespaces, nil
}

// list lists and decodes objects, and groups them by namespace.
func list[T any](
	ctx context.Context, client *cluster.Client, at kube.Address, labels string, decode func(*kube.Object) *T,
) (map[string][]T, error) {
	found := map[string][]T{}
	_, err := client.List(ctx, at, labels, func(o *kube.Object) {
		found[o.GetNamespace()] = append(found[o.GetNamespace()], *decode(o))
		o.Object = nil // Only the decoded form is kept.
	})
	return found, err
}

func address(kind, resource, namespace, name string) kube.Address {
	return kube.Address{
		ID:      kube.ID{Group: olm.GroupName, Kind: kind, Namespace: namespace, Name: name},
		Version: olm.GroupVersion, Resource: resource,
	}
}
