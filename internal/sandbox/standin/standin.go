// Package standin simulates the parts of the controller manager and the kubelet that an upgrade waits for. It gives
// Deployments, StatefulSets, DaemonSets and Jobs the status of a finished rollout, and finishes deleting Namespaces.
// Start with StandIn.Run.
//
// A workload whose image name contains "broken", "crashloop" or "unschedulable" never becomes ready. Until it is fixed
// or deleted, it has one Pod with the status ImagePullBackOff, CrashLoopBackOff or PodScheduled=False. Such a
// Deployment reports ProgressDeadlineExceeded after its progressDeadlineSeconds.
//
// The package changes only the status of a workload, and writes as the field manager kube-controller-manager.
package standin

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	fieldManager = "kube-controller-manager"
	workers      = 4
)

// StandIn runs the simulated controllers against one API server.
type StandIn struct {
	client   kubernetes.Interface
	metadata metadata.Interface
}

// New returns a stand-in that acts with config, which must be an administrator's.
func New(config *rest.Config) (*StandIn, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = fieldManager // The server names the field manager after it.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &StandIn{client: client, metadata: metadataClient}, nil
}

// Run runs the simulated controllers until ctx ends.
func (s *StandIn) Run(ctx context.Context) {
	ctx = logr.NewContext(ctx, logr.Discard())
	apps, batch, core := s.client.AppsV1().RESTClient(), s.client.BatchV1().RESTClient(), s.client.CoreV1().RESTClient()
	var running sync.WaitGroup
	for _, l := range []loop{
		s.workloadLoop(apps, "deployments", &appsv1.Deployment{}),
		s.workloadLoop(apps, "statefulsets", &appsv1.StatefulSet{}),
		s.workloadLoop(apps, "daemonsets", &appsv1.DaemonSet{}),
		s.workloadLoop(batch, "jobs", &batchv1.Job{}),
		{client: core, resource: "namespaces", example: &corev1.Namespace{}, sync: s.syncNamespace},
	} {
		running.Go(func() { l.run(ctx) })
	}
	running.Wait()
}

// A loop watches one resource. It calls sync for each changed object, and retries until sync succeeds.
type loop struct {
	client   rest.Interface
	resource string
	example  runtime.Object
	// sync receives nil for a deleted object. It must not modify the object, which belongs to the informer's cache.
	sync func(ctx context.Context, name cache.ObjectName, object runtime.Object) error
}

type queue = workqueue.TypedRateLimitingInterface[cache.ObjectName]

func (l loop) run(ctx context.Context) {
	changed := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second))
	enqueue := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed.Add(name)
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(l.client, l.resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    l.example,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    enqueue,
			UpdateFunc: func(_, object any) { enqueue(object) },
			DeleteFunc: enqueue,
		},
	})
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { l.work(ctx, changed, store) })
	}
	informer.RunWithContext(ctx)
	changed.ShutDown()
	running.Wait()
}

func (l loop) work(ctx context.Context, changed queue, store cache.Store) {
	for {
		name, shutDown := changed.Get()
		if shutDown {
			return
		}
		item, _, err := store.GetByKey(name.String())
		object, _ := item.(runtime.Object)
		if err == nil {
			err = l.sync(ctx, name, object)
		}
		if at, waiting := deadline(object); waiting {
			changed.AddAfter(name, max(time.Until(at), 100*time.Millisecond))
		}
		if err != nil {
			changed.AddRateLimited(name)
		} else {
			changed.Forget(name)
		}
		changed.Done(name)
	}
}
