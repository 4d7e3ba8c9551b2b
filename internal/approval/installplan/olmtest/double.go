package olmtest

import (
	"context"
	"errors"
	"sync"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// double is the test double for OLM. Watch events queue a namespace, whose objects it then reads from the API server.
type double struct {
	client.Client
	queue   workqueue.TypedDelayingInterface[string]
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	catalogs map[client.ObjectKey][]Bundle
}

func startDouble(config *rest.Config, c client.Client) (*double, error) {
	ctx, cancel := context.WithCancel(context.Background())
	d := &double{Client: c, cancel: cancel, queue: workqueue.NewTypedDelayingQueue[string](), catalogs: map[client.ObjectKey][]Bundle{}}
	informers, err := cache.New(config, cache.Options{Scheme: c.Scheme()})
	if err != nil {
		return nil, err
	}
	wake := func(o any) {
		if name, err := toolscache.DeletionHandlingObjectToName(o); err == nil {
			d.queue.Add(name.Namespace)
		}
	}
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, o any) { wake(o) }}
	for _, kind := range []client.Object{&olm.Subscription{}, &olm.InstallPlan{}, &olm.ClusterServiceVersion{}, &operatorsv1.OperatorGroup{}, &appsv1.Deployment{}} {
		informer, err := informers.GetInformer(ctx, kind)
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil {
			return nil, err
		}
	}
	d.running.Go(func() { _ = informers.Start(ctx) }) // Start fails only if it is called twice.
	for range 4 {
		d.running.Go(func() { d.work(ctx) })
	}
	return d, nil
}

func (d *double) work(ctx context.Context) {
	for name, stop := d.queue.Get(); !stop; name, stop = d.queue.Get() {
		if d.sync(ctx, name) != nil {
			d.queue.AddAfter(name, 50*time.Millisecond)
		}
		d.queue.Done(name)
	}
}

func (d *double) publish(catalog client.ObjectKey, bundles []Bundle) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.catalogs[catalog] = bundles
	d.queue.Add(catalog.Namespace)
}

func (d *double) bundles(catalog client.ObjectKey) []Bundle {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.catalogs[catalog]
}

// namespace holds the objects that the double has read for one sync of one namespace.
type namespace struct {
	*double
	name          string
	subscriptions olm.SubscriptionList
	plans         olm.InstallPlanList
	csvs          olm.ClusterServiceVersionList
}

// sync advances a namespace by one step. The watch events from its own writes trigger the next step.
func (d *double) sync(ctx context.Context, name string) error {
	n, in := &namespace{double: d, name: name}, client.InNamespace(name)
	var groups operatorsv1.OperatorGroupList
	if err := d.List(ctx, &groups, in); err != nil || len(groups.Items) != 1 {
		return err
	}
	if err := errors.Join(d.List(ctx, &n.subscriptions, in), d.List(ctx, &n.plans, in), d.List(ctx, &n.csvs, in)); err != nil {
		return err
	}
	for i := range n.plans.Items {
		if plan := &n.plans.Items[i]; plan.Spec.Approved && (plan.Status.Phase == olm.InstallPlanPhaseRequiresApproval || plan.Status.Phase == olm.InstallPlanPhaseInstalling) {
			return n.execute(ctx, plan)
		}
	}
	for i := range n.csvs.Items {
		if err := n.rollOut(ctx, &n.csvs.Items[i]); err != nil {
			return err
		}
	}
	return n.resolve(ctx)
}

func (n *namespace) csv(name string) *olm.ClusterServiceVersion {
	for i := range n.csvs.Items {
		if n.csvs.Items[i].Name == name {
			return &n.csvs.Items[i]
		}
	}
	return nil
}

func (n *namespace) label(pkg string) map[string]string {
	return map[string]string{olm.GroupName + "/" + pkg + "." + n.name: ""}
}
