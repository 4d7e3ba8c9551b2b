// Package controller reconciles OperatorPolicies. For each policy, a driver observes the cluster, package approval
// decides on any upgrade, and the controller acts and writes the policy's status. Start with Run, and then read
// reconciler.pass.
package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"opgrade.dev/opgrade/internal/controller/catalogdriver"
	"opgrade.dev/opgrade/internal/controller/olmdriver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/upgrade"
)

const (
	// workers is the number of concurrent reconciliations. It is large because a worker that waits for a slow action
	// uses almost no resources.
	workers = 256
	// observers limits each driver's concurrent Observe calls, which are the expensive part of a reconciliation.
	observers = 8
	leaseName = "opgrade-controller"
	// off is the bind address that disables a server.
	off = "0"
)

// Options configure the controller. Only Namespace is required.
type Options struct {
	// Namespace holds the policies and the leader election Lease. Policies in other namespaces are ignored.
	Namespace string
	// OCM makes the controller also reconcile Open Cluster Management's OperatorPolicies.
	OCM bool
	// DefaultNamespace is where an operator is installed if neither its policy nor its package names a namespace.
	DefaultNamespace string
	// LeaderElection lets only one of several controllers act.
	LeaderElection bool
	// MetricsAddress is where /metrics is served. An empty address or "0" disables it.
	MetricsAddress string
	// ProbeAddress is where /healthz and /readyz are served. An empty address or "0" disables them.
	ProbeAddress string
	// Recheck is how often a waiting upgrade is checked again. It is also how long OLM is given to fix an unreferenced
	// CSV before the controller does. Zero means 30 seconds.
	Recheck time.Duration
	// Timeout is how long a release from a catalog has to become healthy. Zero is upgrade.DefaultTimeout.
	Timeout time.Duration
	// Registries says how to reach the registries of catalogs and bundles.
	Registries oci.Connection
	Log        logr.Logger
}

func (o Options) groups() []policy.Group {
	if o.OCM {
		return []policy.Group{policy.Native, policy.OCM}
	}
	return []policy.Group{policy.Native}
}

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	options.Recheck = cmp.Or(options.Recheck, 30*time.Second)
	ctx = logr.NewContext(ctx, options.Log)
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS = kube.Manager, -1
	if _, err := options.Registries.Transport(); err != nil {
		return err
	}
	live, err := cluster.New(config)
	if err != nil {
		return err
	}
	if err := requireDefinitions(ctx, live, options); err != nil {
		return err
	}
	mgr, err := newManager(config, options)
	if err != nil {
		return fmt.Errorf("starting the controller: %w", err)
	}
	r := newReconciler(mgr, live, options)
	if err := r.setUp(ctx, mgr); err != nil {
		return fmt.Errorf("starting the controller: %w", err)
	}
	if cmp.Or(options.MetricsAddress, off) != off {
		gauges := newCollector(r.policies, mgr.Elected())
		if err := metrics.Registry.Register(gauges); err != nil {
			return fmt.Errorf("registering metrics: %w", err)
		}
		defer metrics.Registry.Unregister(gauges)
	}
	return mgr.Start(ctx)
}

// requireDefinitions fails unless the cluster serves the OperatorPolicy CRD of each enabled API group.
func requireDefinitions(ctx context.Context, live *cluster.Client, options Options) error {
	apis, err := live.APIs(ctx)
	if err != nil {
		return err
	}
	for _, group := range options.groups() {
		if !apis.Serves(group.Kind()) {
			flag := map[policy.Group]string{policy.OCM: " --ocm"}[group]
			return fmt.Errorf("the cluster has no CRD for %s; install it with `opgrade manifests%s | opgrade apply opgrade -`",
				group.Kind().GroupKind(), flag)
		}
	}
	return nil
}

func newManager(config *rest.Config, options Options) (manager.Manager, error) {
	scheme, err := olmdriver.Scheme()
	if err != nil {
		return nil, err
	}
	policies := map[client.Object]cache.ByObject{}
	for _, group := range options.groups() {
		policies[emptyPolicy(group)] = cache.ByObject{Namespaces: map[string]cache.Config{options.Namespace: {}}}
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme,
		Logger: options.Log,
		// Informers log their errors to the logger in this context.
		BaseContext: func() context.Context { return logr.NewContext(context.Background(), options.Log) },
		Cache: cache.Options{
			ByObject: policies, DefaultTransform: trimForCache,
			DefaultUnsafeDisableDeepCopy: new(true), ReaderFailOnMissingInformer: true,
		},
		Client:                        client.Options{FieldOwner: kube.Manager},
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(options.MetricsAddress, off)},
		HealthProbeBindAddress:        options.ProbeAddress,
		LeaderElection:                options.LeaderElection,
		LeaderElectionID:              leaseName,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}

// trimForCache removes managedFields from cached objects to save memory, and annotations from all objects except policies.
func trimForCache(object any) (any, error) {
	if o, err := meta.Accessor(object); err == nil {
		o.SetManagedFields(nil)
		if _, isPolicy := object.(*kube.Object); !isPolicy {
			o.SetAnnotations(nil)
		}
	}
	return object, nil
}

func (r *reconciler) setUp(ctx context.Context, mgr manager.Manager) error {
	olm, err := olmdriver.New(ctx, mgr, r, olmdriver.Options{
		Cluster: r.live, DefaultNamespace: r.options.DefaultNamespace, Recheck: r.options.Recheck,
	})
	if err != nil {
		return err
	}
	r.olm = newLimitedDriver(olm)
	r.catalogs = newLimitedDriver(catalogdriver.New(catalogdriver.Options{
		Upgrader: upgrade.New(r.live, r.options.Namespace), Poll: r.options.Recheck / 2, Timeout: r.options.Timeout,
		Registries: r.options.Registries,
	}))

	if err := r.watch(ctx, mgr.GetCache()); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("policies", r.policies.synced); err != nil {
		return err
	}
	c, err := runtimecontroller.NewTyped("operatorpolicy", mgr, runtimecontroller.TypedOptions[policy.Key]{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		SkipNameValidation:      new(true),
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[policy.Key](
			100*time.Millisecond, r.options.Recheck),
		LogConstructor: func(key *policy.Key) logr.Logger {
			if key == nil {
				return r.options.Log
			}
			return r.options.Log.WithValues("policy", key.Name, "group", key.Group)
		},
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[policy.Key](r.start))
}
