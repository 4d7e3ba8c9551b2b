package olmdriver

import (
	"context"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/kube"
)

// untypedInformers returns an informer factory that reads OLM's kinds as unstructured objects, which trimForCache then
// converts one at a time. A typed informer would stop at the first object that it cannot decode, and so block every
// policy.
func untypedInformers(
	server dynamic.Interface,
) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(typed toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		var name, selector string
		switch example.(type) {
		case *olm.Subscription:
			name = "subscriptions"
		case *olm.InstallPlan:
			name = "installplans"
		case *olm.CatalogSource:
			name = "catalogsources"
		case *olm.ClusterServiceVersion:
			name, selector = "clusterserviceversions", "!"+olm.CopiedLabelKey
		default:
			return toolscache.NewSharedIndexInformer(typed, example, resync, indexers)
		}
		resource := server.Resource(olm.SchemeGroupVersion.WithResource(name))
		return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = selector
				return resource.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
				options.LabelSelector = selector
				return resource.Watch(ctx, options)
			},
		}, &kube.Object{}, resync, indexers)
	}
}

// trimForCache reduces a cached object to the fields that the driver reads, and converts OLM's objects to their Go types.
func trimForCache(object any) (any, error) {
	switch o := object.(type) {
	case *kube.Object:
		switch kind(o.GetKind()) {
		case kindSubscription:
			return installplan.DecodeSubscription(o), nil
		case kindPlan:
			return installplan.DecodePlan(o), nil
		case kindCatalog:
			return installplan.DecodeCatalog(o), nil
		default:
			return installplan.DecodeCSV(o), nil
		}
	case *metav1.PartialObjectMetadata:
		o.Annotations, o.ManagedFields = nil, nil
	case *appsv1.Deployment:
		*o = appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.UID, ResourceVersion: o.ResourceVersion},
			Status:     appsv1.DeploymentStatus{UnavailableReplicas: o.Status.UnavailableReplicas},
		}
	}
	return object, nil
}
