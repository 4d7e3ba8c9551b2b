package driver

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch starts caching the objects of a kind, and calls changed for each event. The callback's before is nil for a new
// object, and its after is nil for a deleted one.
func Watch[T client.Object](
	ctx context.Context, informers cache.Informers, kind T, changed func(before, after T),
) (cache.Informer, error) {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return nil, err
	}
	notify := func(before, after any) {
		if missed, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
			before = missed.Obj
		}
		from, hasFrom := before.(T)
		to, hasTo := after.(T)
		if hasFrom || hasTo {
			changed(from, to)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { notify(nil, o) },
		UpdateFunc: notify,
		DeleteFunc: func(o any) { notify(o, nil) },
	})
	return informer, err
}

// Metadata returns an empty object for watching or reading only the metadata of a kind.
func Metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{}
	o.SetGroupVersionKind(kind)
	return o
}
