package instance

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// writerName is the field manager of the wrapper's writes, and the reporter of its events.
const writerName = "opgrade"

// Wrapper sits between a controller and an operator's reconciler. Create one with [Wrap].
type Wrapper struct {
	upgrader upgrader
	kind     schema.GroupVersionKind
	inner    reconcile.ObjectReconciler[*unstructured.Unstructured]

	clusterSteps []ClusterStep
	// direct is the client of the cluster steps. It has no cache, which would need permission to watch every kind that
	// a step reads, and could hide the step's own earlier write.
	direct client.Client

	cache   client.Reader
	client  client.Client
	events  events.EventRecorder
	metrics metrics
	memos   memos
}

// Wrap wraps the reconciler of one kind. kind is an empty object of a type in the manager's scheme, or an unstructured
// object with its API version and kind set.
//
// The reconciler is called for managed instances that this operator owns. It is also called for unmanaged ones that are
// being deleted, so that it can remove its finalizer. It may modify the object that it receives.
func Wrap[T client.Object](
	mgr manager.Manager, kind T, reconciler reconcile.ObjectReconciler[T], options Options,
) (*Wrapper, error) {
	gvk, err := apiutil.GVKForObject(kind, mgr.GetScheme())
	if err != nil {
		return nil, fmt.Errorf("instances of %T: %w", kind, err)
	}
	u, err := options.upgrader(gvk.GroupKind())
	if err != nil {
		return nil, fmt.Errorf("instances of %s: %w", gvk.GroupKind(), err)
	}
	m, err := newMetrics(gvk.GroupKind(), u.target.Owner)
	if err != nil {
		return nil, fmt.Errorf("instances of %s: %w", gvk.GroupKind(), err)
	}
	direct, err := client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
	})
	if err != nil {
		return nil, fmt.Errorf("instances of %s: %w", gvk.GroupKind(), err)
	}
	mgr.GetLogger().Info("Managing instances", "kind", gvk.GroupKind().String(), "version", options.Version,
		"identity", u.target.Owner, "ownership", !options.DisableOwnership, "gitOps", options.GitOps)
	return &Wrapper{
		upgrader: u,
		kind:     gvk,
		inner:    converter[T]{kind: kind, reconciler: reconciler},
		cache:    mgr.GetCache(),
		client:   client.WithFieldOwner(mgr.GetClient(), writerName),
		events:   mgr.GetEventRecorder(writerName),
		metrics:  m,
		memos:    memos{byName: map[client.ObjectKey]*memo{}},

		clusterSteps: options.ClusterSteps,
		direct:       direct,
	}, nil
}

// Complete builds the controller. Call it once, instead of the builder's own For and Complete.
//
// The wrapper sets up the watch itself, on unstructured objects. This way it reads from the same cache that triggered
// the reconcile, and sees fields that the Go type lacks. Predicates therefore receive unstructured objects.
func (w *Wrapper) Complete(b *builder.Builder, options ...builder.ForOption) error {
	return b.For(w.newObject(), options...).Complete(reconcile.Func(w.reconcile))
}

func (w *Wrapper) newObject() *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(w.kind)
	return o
}

type versionKey struct{}

// Version returns the version that the spec passed to a wrapped reconciler is written for. This is the operator's
// version, unless the instance has the strategy None, is newer than the operator, or is being deleted and cannot be
// migrated. Outside a wrapped reconciler, Version returns "".
func Version(ctx context.Context) string {
	version, _ := ctx.Value(versionKey{}).(string)
	return version
}

// converter passes a reconciler a copy of the instance, converted to the reconciler's Go type.
type converter[T client.Object] struct {
	kind       T
	reconciler reconcile.ObjectReconciler[T]
}

func (c converter[T]) Reconcile(ctx context.Context, o *unstructured.Unstructured) (reconcile.Result, error) {
	typed, _ := c.kind.DeepCopyObject().(T)
	encoded, err := o.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(encoded, typed)
	}
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("an instance of version %s does not fit the type %T: %w",
			Version(ctx), typed, err)
	}
	return c.reconciler.Reconcile(ctx, typed)
}
