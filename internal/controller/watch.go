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

// policies is the cache of both groups' policies. They are kept unstructured, so that one which
// cannot be decoded spoils no other.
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

// list returns the cache's own objects, which must not be changed.
func (p *policies) list(ctx context.Context) ([]*kube.Object, error) {
	return p.listFrom(ctx, p.cache)
}

func (p *policies) listFrom(ctx context.Context, reader client.Reader, options ...client.ListOption) ([]*kube.Object, error) {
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
	// Templates mostly read ConfigMaps. Only their names are kept.
	configMap := driver.Metadata(corev1.SchemeGroupVersion.WithKind(string(kube.ConfigMap)))
	_, err := driver.Watch(ctx, informers, configMap, func(before, after *metav1.PartialObjectMetadata) {
		o := cmp.Or(after, before)
		r.Announce(driver.Topic{Kind: string(kube.ConfigMap), Namespace: o.Namespace, Name: o.Name})
	})
	return err
}

// needsPass tells other people's changes from the controller's own writes to the status.
func needsPass(before, after *kube.Object) bool {
	return before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID() ||
		!maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		kube.Field[string](after.Object, "status", "compliant") == ""
}

// start is called once this controller leads.
func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[policy.Key]) error {
	r.deliverTo(queue.Add)
	all, err := r.policies.list(ctx)
	for _, o := range all {
		queue.Add(policy.KeyOf(o))
	}
	return err
}
