package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// policies is the cache of the policies of both API groups. They are kept unstructured, so that one policy that cannot
// be decoded does not break the list.
type policies struct {
	cache     cache.Cache
	groups    []policy.Group
	informers []cache.Informer
}

func emptyPolicy(group policy.Group) *kube.Object {
	o := &kube.Object{}
	o.SetGroupVersionKind(group.Kind())
	return o
}

// list returns the cached policies without copying them, so callers must not modify them.
func (p *policies) list(ctx context.Context) ([]*kube.Object, error) {
	return p.listFrom(ctx, p.cache)
}

func (p *policies) listFrom(
	ctx context.Context, reader client.Reader, options ...client.ListOption,
) ([]*kube.Object, error) {
	var all []*kube.Object
	for _, group := range p.groups {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(group.Kind().GroupVersion().WithKind(group.Kind().Kind + "List"))
		if err := reader.List(ctx, list, options...); err != nil {
			return nil, err
		}
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	}
	return all, nil
}

// synced is the readiness check. It fails until the cache has listed the policies.
func (p *policies) synced(*http.Request) error {
	for _, informer := range p.informers {
		if !informer.HasSynced() {
			return errors.New("the policies have not been read yet")
		}
	}
	return nil
}

func (r *reconciler) watch(ctx context.Context, informers cache.Informers) error {
	for _, group := range r.policies.groups {
		informer, err := driver.Watch(ctx, informers, emptyPolicy(group), func(before, after *kube.Object) {
			if before == nil || after == nil || needsPass(before, after) {
				r.changed(policy.KeyOf(cmp.Or(after, before)))
			}
		})
		if err != nil {
			return err
		}
		r.policies.informers = append(r.policies.informers, informer)
	}
	if !r.options.OCM {
		return nil
	}
	// Templates mostly read ConfigMaps, so watch those too. Only their metadata is cached.
	configMap := driver.Metadata(corev1.SchemeGroupVersion.WithKind(string(kube.ConfigMap)))
	_, err := driver.Watch(ctx, informers, configMap, func(before, after *metav1.PartialObjectMetadata) {
		o := cmp.Or(after, before)
		r.Announce(driver.Topic{Kind: string(kube.ConfigMap), Namespace: o.Namespace, Name: o.Name})
	})
	return err
}

// needsPass reports whether an update to a policy needs reconciling. The controller's own status writes do not.
func needsPass(before, after *kube.Object) bool {
	return before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID() ||
		!maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		kube.Field[string](after.Object, "status", "compliant") == ""
}

// start queues every policy. controller-runtime calls it when this replica becomes the leader.
func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[policy.Key]) error {
	r.deliverTo(queue.Add)
	all, err := r.policies.list(ctx)
	for _, o := range all {
		queue.Add(policy.KeyOf(o))
	}
	return err
}
