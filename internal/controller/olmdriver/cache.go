package olmdriver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// syncTimeout is how long a pass waits for the cache: for its first lists, or to see a write.
const syncTimeout = 30 * time.Second

// Scheme returns the types that the driver reads and writes.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), olm.AddToScheme(scheme), operatorsv1.AddToScheme(scheme))
}

// caches holds the driver's informer caches. CRD metadata is always watched, and OLM's objects only while OLM's CRDs
// exist. Cached objects are shared and must not be modified.
type caches struct {
	mgr         manager.Manager
	server      dynamic.Interface
	host        driver.Host
	definitions client.Reader

	mu      sync.Mutex
	objects cache.Cache
	stop    context.CancelFunc
}

func newCaches(ctx context.Context, mgr manager.Manager, server dynamic.Interface, host driver.Host) (*caches, error) {
	_, err := driver.Watch(ctx, mgr.GetCache(), driver.Metadata(kindCRD.groupVersion()), func(before, after *metav1.PartialObjectMetadata) {
		for _, crd := range []*metav1.PartialObjectMetadata{before, after} {
			if crd == nil {
				continue
			}
			host.Announce(kindCRD.topic("", crd.Name))
			for label := range crd.Labels {
				host.Announce(kindCRD.topic("", label))
			}
		}
	})
	return &caches{mgr: mgr, server: server, host: host, definitions: mgr.GetCache()}, err
}

// olmDefinitions returns the names of the CRDs that must all exist for OLM to count as installed.
func olmDefinitions() []string {
	const suffix = "." + olm.GroupName
	return []string{
		"subscriptions" + suffix, "installplans" + suffix, "clusterserviceversions" + suffix,
		"catalogsources" + suffix, "operatorgroups" + suffix,
	}
}

// reader returns the cache of OLM's objects, or installplan.ErrNoOLM.
func (c *caches) reader(ctx context.Context) (client.Reader, error) {
	objects, err := c.current(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if !objects.WaitForCacheSync(ctx) {
		return nil, errors.New("OLM's objects could not be listed; see the controller's log")
	}
	return objects, nil
}

// current returns the cache of OLM's objects. It starts the cache if OLM has appeared, and stops it if OLM has gone.
func (c *caches) current(ctx context.Context) (cache.Cache, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range olmDefinitions() {
		err := c.definitions.Get(ctx, client.ObjectKey{Name: name}, driver.Metadata(kindCRD.groupVersion()))
		if apierrors.IsNotFound(err) {
			if c.objects != nil {
				c.stop()
				c.objects = nil
			}
			return nil, installplan.ErrNoOLM
		}
		if err != nil {
			return nil, err
		}
	}
	if c.objects == nil {
		if err := c.start(ctx); err != nil {
			return nil, fmt.Errorf("watching OLM's objects: %w", err)
		}
	}
	return c.objects, nil
}

func (c *caches) start(ctx context.Context) error {
	objects, err := cache.New(c.mgr.GetConfig(), cache.Options{
		HTTPClient: c.mgr.GetHTTPClient(), Scheme: c.mgr.GetScheme(), Mapper: c.mgr.GetRESTMapper(),
		NewInformer:      untypedInformers(c.server),
		DefaultTransform: trimForCache, DefaultUnsafeDisableDeepCopy: new(true), ReaderFailOnMissingInformer: true,
	})
	if err != nil {
		return err
	}
	if err := watch(ctx, objects, c.host); err != nil {
		return err
	}
	// The cache outlives this pass. It stops when OLM is uninstalled or when the manager stops, and the manager waits
	// for it.
	lifetime, stop := context.WithCancel(logr.NewContext(context.Background(), c.mgr.GetLogger()))
	c.objects, c.stop = objects, stop
	return c.mgr.Add(manager.RunnableFunc(func(running context.Context) error {
		defer context.AfterFunc(running, stop)()
		return objects.Start(lifetime)
	}))
}
