package controller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// lookupFor returns the function through which a policy's templates read from the API server. It subscribes the policy
// to changes of each object that is read.
func (r *reconciler) lookupFor(key policy.Key) policy.Lookup {
	return func(ctx context.Context, q policy.Query) (map[string]any, error) {
		r.Track(key, driver.Topic{Kind: q.Kind.Kind, Namespace: q.Namespace, Name: q.Name})
		mapping, err := cluster.Ask(ctx, func() (*meta.RESTMapping, error) {
			return r.client.RESTMapper().RESTMapping(q.Kind.GroupKind(), q.Kind.Version)
		})
		if meta.IsNoMatchError(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			q.Namespace = ""
		} else if q.Namespace == "" && q.Name != "" {
			return nil, fmt.Errorf("%s/%s: a namespace is required", q.Kind.Kind, q.Name)
		}
		resource := r.live.Dynamic.Resource(mapping.Resource).Namespace(q.Namespace)
		if q.Name == "" {
			list, err := cluster.Ask(ctx, func() (*unstructured.UnstructuredList, error) {
				return resource.List(ctx, metav1.ListOptions{LabelSelector: q.Labels})
			})
			if err != nil {
				return nil, err
			}
			return list.UnstructuredContent(), nil
		}
		o, err := cluster.Ask(ctx, func() (*unstructured.Unstructured, error) {
			return resource.Get(ctx, q.Name, metav1.GetOptions{})
		})
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return o.Object, nil
	}
}
