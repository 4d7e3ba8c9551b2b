package installplan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/release"
)

// ErrNoOLM means that the cluster does not serve OLM's API.
var ErrNoOLM = errors.New("OLM is not installed")

// Survey reads the namespaces that have Subscriptions, in order of name. A namespace limits it to that one.
func Survey(ctx context.Context, client *cluster.Client, namespace string) ([]Namespace, error) {
	subscriptions, err := list(ctx, client, resource("subscriptions"), namespace, "", DecodeSubscription)
	if apierrors.IsNotFound(err) {
		return nil, ErrNoOLM
	}
	plans, plansErr := list(ctx, client, resource("installplans"), namespace, "", DecodePlan)
	csvs, csvsErr := list(ctx, client, resource("clusterserviceversions"), namespace, "!"+olm.CopiedLabelKey, DecodeCSV)
	if err := errors.Join(err, plansErr, csvsErr); err != nil {
		return nil, err
	}
	var namespaces []Namespace
	for _, name := range slices.Sorted(maps.Keys(subscriptions)) {
		namespaces = append(namespaces, Namespace{Name: name, Subscriptions: subscriptions[name], Plans: plans[name], CSVs: csvs[name]})
	}
	return namespaces, nil
}

func resource(name string) schema.GroupVersionResource {
	return olm.SchemeGroupVersion.WithResource(name)
}

// list returns the objects by namespace.
func list[T any](
	ctx context.Context, client *cluster.Client, resource schema.GroupVersionResource, namespace, labels string, decode func(*release.Object) *T,
) (map[string][]T, error) {
	found := map[string][]T{}
	for options := (metav1.ListOptions{LabelSelector: labels, Limit: 100}); ; {
		page, err := client.Dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		for _, o := range page.Items {
			found[o.GetNamespace()] = append(found[o.GetNamespace()], *decode(&o))
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return found, nil
		}
	}
}

func address(kind, resource, namespace, name string) release.Address {
	return release.Address{
		ID:      release.ID{Group: olm.GroupName, Kind: kind, Namespace: namespace, Name: name},
		Version: olm.GroupVersion, Resource: resource,
	}
}
