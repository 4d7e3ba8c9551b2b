package migrate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// Selection is all or some of the live instances of one kind.
type Selection struct {
	Client *cluster.Client
	Kind   Kind
	// Namespace is empty for all namespaces.
	Namespace string
	// Names, if set, limits the selection to these instances in Namespace. Each must exist.
	Names []string
	// Selector is a label selector.
	Selector string
	// Progress, if set, is called after each instance has been written or has failed. The calls do not overlap.
	Progress func(done, total int)
	// Settle is how long a write is tried again while the server refuses one of its fields as unknown.
	// Set it right after a CRD's update, which takes a moment to reach every request.
	Settle time.Duration
	// Dropped lists the API versions that a storage migration is about to remove from managedFields. When the rules
	// move a field, a field manager recorded at one of these versions keeps its ownership as if its entry already named
	// the instance's own API version.
	Dropped []string
}

// List returns the instances, ordered by namespace and name.
func (s Selection) List(ctx context.Context) ([]*kube.Object, error) {
	list := s.selected
	if len(s.Names) > 0 {
		list = s.named
	}
	instances, err := list(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.Kind.GroupResource(), err)
	}
	slices.SortFunc(instances, func(a, b *kube.Object) int { return kube.IDOf(a).Compare(kube.IDOf(b)) })
	return instances, nil
}

func (s Selection) selected(ctx context.Context) ([]*kube.Object, error) {
	return s.Client.List(ctx, s.Kind.address(s.Namespace, ""), s.Selector, nil)
}

func (s Selection) named(ctx context.Context) ([]*kube.Object, error) {
	var instances []*kube.Object
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Names))) {
		o, err := s.get(ctx, s.Kind.address(s.Namespace, name))
		if err != nil {
			return nil, err
		}
		instances = append(instances, o)
	}
	return instances, nil
}

// get reads one instance. Unlike the client's Get, it returns an error if the instance does not exist.
func (s Selection) get(ctx context.Context, at kube.Address) (*kube.Object, error) {
	return cluster.Ask(ctx, func() (*kube.Object, error) {
		return s.Client.Dynamic.Resource(s.Kind.GroupVersionResource).Namespace(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
	})
}

func (s Selection) addressOf(o *kube.Object) kube.Address {
	return s.Kind.address(o.GetNamespace(), o.GetName())
}

// carryOut calls write for each pending item in parallel, and returns the items with the results in their place.
func (s Selection) carryOut(ctx context.Context, items Items, write func(Item) Item) Items {
	results, total := slices.Clone(items), items.Count(Pending)
	var (
		group errgroup.Group
		mutex sync.Mutex
		done  int
	)
	group.SetLimit(cluster.Parallel)
	for i, item := range items {
		if item.Outcome != Pending || ctx.Err() != nil {
			continue
		}
		group.Go(func() error {
			results[i] = write(item)
			mutex.Lock()
			defer mutex.Unlock()
			if done++; s.Progress != nil {
				s.Progress(done, total)
			}
			return nil
		})
	}
	_ = group.Wait() // Each failure is recorded in its item.
	return results
}
