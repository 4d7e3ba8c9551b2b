package olmdriver

import (
	"cmp"
	"context"
	"errors"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/controller/driver"
)

// watch starts the informers for OLM's objects, and announces each change that can affect a policy's status.
func watch(ctx context.Context, informers cache.Informers, host driver.Host) error {
	var errs []error
	note := func(_ cache.Informer, err error) { errs = append(errs, err) }
	for _, kind := range []client.Object{&olm.Subscription{}, &olm.InstallPlan{}, &olm.ClusterServiceVersion{}, &operatorsv1.OperatorGroup{}} {
		note(driver.Watch(ctx, informers, kind, func(before, after client.Object) {
			host.Announce(driver.Operators(cmp.Or(after, before).GetNamespace()))
		}))
	}
	note(driver.Watch(ctx, informers, driver.Metadata(kindNamespace.groupVersion()), func(before, after *metav1.PartialObjectMetadata) {
		host.Announce(driver.Operators(cmp.Or(after, before).Name))
	}))
	note(driver.Watch(ctx, informers, &olm.CatalogSource{}, func(before, after *olm.CatalogSource) {
		o := cmp.Or(after, before)
		host.Announce(kindCatalog.topic(o.Namespace, o.Name))
	}))
	note(driver.Watch(ctx, informers, &appsv1.Deployment{}, func(before, after *appsv1.Deployment) {
		if before == nil || after == nil || before.Status.UnavailableReplicas != after.Status.UnavailableReplicas {
			o := cmp.Or(after, before)
			host.Announce(kindDeployment.topic(o.Namespace, o.Name))
		}
	}))
	return errors.Join(errs...)
}
