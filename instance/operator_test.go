package instance_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

// operator is a manager with a wrapped reconciler. It records the instances that the reconciler receives, and every
// API request for a single instance.
type operator struct {
	lab *lab
	// intercept, if set, is called instead of sending each request for a single instance.
	intercept func(send func() (*http.Response, error)) (*http.Response, error)
	// then, if set, is called by the reconciler after it has recorded the instance.
	then func(context.Context, client.Client, client.Object) error
	// lag keeps the watch, and so the cache, from advancing while it is locked.
	lag  sync.RWMutex
	stop func()

	mu       sync.Mutex
	shown    map[string][]state
	requests []string
}

func (l *lab) operator() *operator { return &operator{lab: l, shown: map[string][]state{}} }

// start runs an operator of a version, with the usual options.
func (l *lab) start(version string) *operator {
	return l.operator().start(instance.Options{Version: version})
}

// start runs the operator on the Go type for Gadgets, and on unstructured objects for any other kind.
func (op *operator) start(options instance.Options) *operator {
	t := op.lab.t
	t.Helper()
	options.Rules = migration.Set{gadgetRules()}
	options.Identity = cmp.Or(options.Identity, op.lab.identity())
	mgr := op.manager()
	var wrapper *instance.Wrapper
	var err error
	if op.lab.kind == "Gadget" {
		wrapper, err = instance.Wrap(mgr, &Gadget{}, recorder[*Gadget]{op, mgr.GetClient()}, options)
	} else {
		wrapper, err = instance.Wrap(mgr, op.lab.object(""), recorder[*unstructured.Unstructured]{op, mgr.GetClient()}, options)
	}
	expect.NoError(t, err)
	expect.NoError(t, wrapper.Complete(builder.ControllerManagedBy(mgr)))

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	})
	op.stop = func() { cancel(); running.Wait() }
	t.Cleanup(op.stop)
	return op
}

func (op *operator) manager() manager.Manager {
	scheme, version := runtime.NewScheme(), op.lab.object("").GroupVersionKind().GroupVersion()
	scheme.AddKnownTypes(version, &Gadget{})
	metav1.AddToGroupVersion(scheme, version)
	connection := rest.CopyConfig(op.lab.config)
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper { return wire{op, next} })
	mgr, err := manager.New(connection, manager.Options{
		Scheme:     scheme,
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{op.lab.namespace: {}}},
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true), UsePriorityQueue: new(false)},
	})
	expect.NoError(op.lab.t, err)
	return mgr
}

type recorder[T client.Object] struct {
	op     *operator
	client client.Client
}

func (r recorder[T]) Reconcile(ctx context.Context, o T) (reconcile.Result, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return reconcile.Result{}, err
	}
	s := stateOf(&unstructured.Unstructured{Object: fields})
	s.Version, s.Status, s.Reason = instance.Version(ctx), "", ""
	r.op.mu.Lock()
	r.op.shown[o.GetName()] = append(r.op.shown[o.GetName()], s)
	r.op.mu.Unlock()
	if r.op.then == nil {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, r.op.then(ctx, r.client, o)
}

// saw returns the different forms in which the reconciler was shown an instance, in order.
func (op *operator) saw(name string) []state {
	op.mu.Lock()
	defer op.mu.Unlock()
	return slices.Compact(slices.Clone(op.shown[name]))
}

func (op *operator) awaitShown(name string, want ...state) {
	op.lab.t.Helper()
	sandboxtest.Eventually(op.lab.t, func() error { return differ(name+" as shown", want, op.saw(name)) })
}

// sent returns the requests for an instance, such as "PATCH status".
func (op *operator) sent(name string) []string {
	op.mu.Lock()
	defer op.mu.Unlock()
	var sent []string
	for _, request := range op.requests {
		if about, found := strings.CutPrefix(request, name+" "); found {
			sent = append(sent, about)
		}
	}
	return sent
}

// markers numbers drain's marker instances across tests, because a cluster-scoped kind has no namespace to separate them.
var markers atomic.Int32

// drain waits until the operator has dealt with every change so far, so that a test can tell what it did not do.
// Its one worker takes instances in the order of their changes, and a marker is the last. The second marker
// is there because the first may have come in the initial list, which has no order.
func (op *operator) drain() {
	op.lab.t.Helper()
	for range 2 {
		name := fmt.Sprint("marker-", markers.Add(1))
		op.lab.create(name, "", "{}")
		sandboxtest.Eventually(op.lab.t, func() error { return differ(name+" was shown", true, len(op.saw(name)) > 0) })
	}
}

// wire is the operator's connection to the API server.
type wire struct {
	op   *operator
	next http.RoundTripper
}

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	send := func() (*http.Response, error) { return w.next.RoundTrip(request) }
	_, target, forOne := strings.Cut(request.URL.Path, "/"+strings.ToLower(w.op.lab.kind)+"s/")
	if !forOne {
		response, err := send()
		if err == nil && request.URL.Query().Has("watch") {
			response.Body = lagging{response.Body, &w.op.lag}
		}
		return response, err
	}
	name, part := target, "object"
	if path.Base(target) != target {
		name, part = path.Dir(target), path.Base(target)
	}
	w.op.mu.Lock()
	w.op.requests = append(w.op.requests, name+" "+request.Method+" "+part)
	w.op.mu.Unlock()
	if w.op.intercept != nil && !strings.HasPrefix(name, "marker") {
		return w.op.intercept(send)
	}
	return send()
}

type lagging struct {
	io.ReadCloser
	lag *sync.RWMutex
}

func (l lagging) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	l.lag.RLock()
	defer l.lag.RUnlock()
	return n, err
}
