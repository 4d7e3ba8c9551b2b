package check

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Reader shows the checks what exists before the upgrade. live.Reader reads a cluster, and Files stands in for one.
// A Reader is safe for concurrent use. The checks share the objects that it returns, and must not modify them.
type Reader interface {
	// Get returns an object, or nil if it does not exist.
	Get(context.Context, kube.ID) (*kube.Object, error)
	// List returns the objects of a kind in all namespaces. With an error, it returns those that it could read.
	List(context.Context, schema.GroupKind) ([]*kube.Object, error)
	// ListIn is List for one namespace, or for all if the namespace is empty.
	ListIn(ctx context.Context, kind schema.GroupKind, namespace string) ([]*kube.Object, error)
	// ListMetadata is List for a caller that needs only the metadata of objects that may be large.
	ListMetadata(context.Context, schema.GroupKind) ([]*kube.Object, error)
	// Instances streams the custom resources of one version as JSON, because there may be too many to hold in memory.
	// An error is the last thing that it yields.
	Instances(context.Context, schema.GroupVersionResource) iter.Seq2[[]byte, error]
	// DryRunPod asks the API server whether it would create a pod, and returns its message if it would not. An error
	// means that there is no answer, as when the user may not create pods.
	DryRunPod(context.Context, *corev1.Pod) (refusal string, _ error)
}

// getAll gets objects concurrently. It returns those that exist, and the error, if any, for each of the IDs.
func getAll(ctx context.Context, reader Reader, ids []kube.ID) (existing []*kube.Object, errs []error) {
	objects, errs := make([]*kube.Object, len(ids)), make([]error, len(ids))
	var group sync.WaitGroup
	for i, id := range ids {
		group.Go(func() { objects[i], errs[i] = reader.Get(ctx, id) })
	}
	group.Wait()
	return slices.DeleteFunc(objects, func(o *kube.Object) bool { return o == nil }), errs
}

// Files is the Reader of an imagined cluster that holds exactly the objects given to NewFiles.
type Files struct {
	byID   map[kube.ID]*kube.Object
	byKind map[schema.GroupKind][]*kube.Object
}

// NewFiles returns a Reader of the objects, which must be in their namespaces already.
func NewFiles(objects []*kube.Object) Files {
	files := Files{byID: kube.Index(objects), byKind: map[schema.GroupKind][]*kube.Object{}}
	for _, o := range objects {
		kind := kube.IDOf(o).GroupKind()
		files.byKind[kind] = append(files.byKind[kind], o)
	}
	return files
}

// Get implements Reader.
func (f Files) Get(_ context.Context, id kube.ID) (*kube.Object, error) { return f.byID[id], nil }

// List implements Reader.
func (f Files) List(_ context.Context, kind schema.GroupKind) ([]*kube.Object, error) {
	return f.byKind[kind], nil
}

// ListIn implements Reader.
func (f Files) ListIn(_ context.Context, kind schema.GroupKind, namespace string) ([]*kube.Object, error) {
	return slices.DeleteFunc(slices.Clone(f.byKind[kind]), func(o *kube.Object) bool {
		return namespace != "" && o.GetNamespace() != namespace
	}), nil
}

// DryRunPod implements Reader. It always fails, because only a server has admission control.
func (Files) DryRunPod(context.Context, *corev1.Pod) (string, error) {
	return "", errors.New("a dry run needs a cluster")
}

// ListMetadata implements Reader.
func (f Files) ListMetadata(ctx context.Context, kind schema.GroupKind) ([]*kube.Object, error) {
	return f.List(ctx, kind)
}

// Instances implements Reader. It always fails, because only a server can convert instances to a given version.
// An offline check uses List, which returns each instance at the version that it was written in.
func (Files) Instances(_ context.Context, resource schema.GroupVersionResource) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		yield(nil, fmt.Errorf("%s cannot be read at version %s without a cluster",
			resource.GroupResource(), resource.Version))
	}
}
