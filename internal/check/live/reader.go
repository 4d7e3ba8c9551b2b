// Package live lets the checks read a cluster. Reader is its implementation of check.Reader.
package live

import (
	"context"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/memo"
)

// Reader reads each object and each list from the cluster once, however many checks ask for it. It also remembers
// errors, so make a new Reader for each run of the checks. Instances are streamed and are not remembered.
type Reader struct {
	client *cluster.Client
	apis   kube.APIs
	// requests has one element for each get that is in flight, which limits their number.
	requests chan struct{}
	objects  memo.Map[kube.ID, *kube.Object]
	lists    memo.Map[kube.ID, []*kube.Object]
}

// NewReader returns a Reader of a cluster that serves the given APIs. known holds the objects that the caller has
// read already, CRDs with their status. A nil entry says that the object does not exist.
func NewReader(client *cluster.Client, apis kube.APIs, known map[kube.ID]*kube.Object) *Reader {
	r := &Reader{client: client, apis: apis, requests: make(chan struct{}, cluster.Parallel)}
	for id, o := range known {
		_, _ = r.objects.Get(id, func() (*kube.Object, error) { return o, nil })
	}
	return r
}

// Get implements check.Reader.
func (r *Reader) Get(ctx context.Context, id kube.ID) (*kube.Object, error) {
	return r.objects.Get(id, func() (*kube.Object, error) {
		at, served := r.apis.Locate(id, "")
		if !served {
			return nil, nil
		}
		r.requests <- struct{}{}
		defer func() { <-r.requests }()
		return r.client.GetOrFind(ctx, at)
	})
}

// List implements check.Reader. It leaves out managedFields and kubectl's last-applied annotation, which would take
// most of the memory.
func (r *Reader) List(ctx context.Context, kind schema.GroupKind) ([]*kube.Object, error) {
	return r.ListIn(ctx, kind, "")
}

// ListIn implements check.Reader. It leaves out the same fields as List.
func (r *Reader) ListIn(ctx context.Context, kind schema.GroupKind, namespace string) ([]*kube.Object, error) {
	collection := kube.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}
	return r.lists.Get(collection, func() ([]*kube.Object, error) {
		at, served := r.apis.Locate(collection, "")
		if !served {
			return nil, nil
		}
		return r.client.List(ctx, at, "", func(o *kube.Object) {
			o.SetManagedFields(nil)
			delete(kube.Map(o.Object, "metadata", "annotations"), corev1.LastAppliedConfigAnnotation)
		})
	})
}

// ListMetadata implements check.Reader. The result is not remembered.
func (r *Reader) ListMetadata(ctx context.Context, kind schema.GroupKind) ([]*kube.Object, error) {
	at, served := r.apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, "")
	if !served {
		return nil, nil
	}
	return r.client.ListMetadata(ctx, at)
}

// Instances implements check.Reader.
func (r *Reader) Instances(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[[]byte, error] {
	return r.client.Instances(ctx, resource)
}
