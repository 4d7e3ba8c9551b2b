package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
)

// syncNamespace deletes the contents of a terminating Namespace and then finalizes it. As on a real cluster, an object
// with a finalizer blocks this.
func (s *StandIn) syncNamespace(ctx context.Context, _ cache.ObjectName, object runtime.Object) error {
	namespace, ok := object.(*corev1.Namespace)
	if !ok || namespace.DeletionTimestamp == nil ||
		!slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	resources, err := s.namespacedResources()
	if err != nil {
		return err
	}
	for resource := range resources {
		err = errors.Join(err, s.deleteAll(ctx, resource, namespace.Name))
	}
	if err != nil {
		return err
	}
	namespace = namespace.DeepCopy()
	namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers,
		func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes })
	_, err = s.client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}

func (s *StandIn) namespacedResources() (map[schema.GroupVersionResource]struct{}, error) {
	lists, err := s.client.Discovery().ServerPreferredNamespacedResources()
	// Aggregated APIs never run in a sandbox, so their discovery failures can be ignored.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	deletable := discovery.SupportsAllVerbs{Verbs: []string{"list", "deletecollection"}}
	return discovery.GroupVersionResources(discovery.FilteredBy(deletable, lists))
}

// deleteAll deletes a resource's objects in a namespace. It returns an error until none are left, so that the caller
// retries.
func (s *StandIn) deleteAll(ctx context.Context, resource schema.GroupVersionResource, namespace string) error {
	objects := s.metadata.Resource(resource).Namespace(namespace)
	left, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(left.Items) == 0 {
		return err
	}
	now := metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		PropagationPolicy:  new(metav1.DeletePropagationBackground),
	}
	if err := objects.DeleteCollection(ctx, now, metav1.ListOptions{}); err != nil {
		return err
	}
	return fmt.Errorf("namespace %s: waiting for %s to go", namespace, resource.Resource)
}
