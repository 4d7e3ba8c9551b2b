// Package migrate lists, adopts and migrates many instances at once, on a cluster or in files.
//
// Package migration decides what becomes of each instance. This package works that out for all of
// them as a list of items, which the caller can show, and only then writes.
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

// Selection is the live instances of one kind, or some of them.
type Selection struct {
	Client *cluster.Client
	Kind   Kind
	// Namespace is empty for all namespaces.
	Namespace string
	// Names picks instances in Namespace. Each must exist.
	Names []string
	// Selector is a label selector.
	Selector string
	// Progress, if set, is told of each instance that has been written or has failed. Its calls do not overlap.
	Progress func(done, total int)
	// Settle is how long a write is tried again while the server refuses one of its fields as unknown.
	// Set it right after a CRD's update, which takes a moment to reach every request.
	Settle time.Duration
	// Dropped are the API versions that a storage migration is about to take out of managedFields.
	// A moved field is handed to a manager at one of them as if that had happened already.
	Dropped []string
}

// List returns the instances, ordered by namespace and name.
func (f Selection) List(ctx context.Context) ([]*kube.Object, error) {
	list := f.selected
	if len(f.Names) > 0 {
		list = f.named
	}
	instances, err := list(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.Kind.GroupResource(), err)
	}
	slices.SortFunc(instances, func(a, b *kube.Object) int { return kube.IDOf(a).Compare(kube.IDOf(b)) })
	return instances, nil
}

func (f Selection) selected(ctx context.Context) ([]*kube.Object, error) {
	return f.Client.List(ctx, f.Kind.address(f.Namespace, ""), f.Selector, nil)
}

func (f Selection) named(ctx context.Context) ([]*kube.Object, error) {
	var instances []*kube.Object
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.Names))) {
		o, err := f.get(ctx, f.Kind.address(f.Namespace, name))
		if err != nil {
			return nil, err
		}
		instances = append(instances, o)
	}
	return instances, nil
}

// get fails for an instance that does not exist, unlike the client's own.
func (f Selection) get(ctx context.Context, at kube.Address) (*kube.Object, error) {
	return cluster.Ask(ctx, func() (*kube.Object, error) {
		return f.Client.Dynamic.Resource(f.Kind.GroupVersionResource).Namespace(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
	})
}

func (f Selection) addressOf(o *kube.Object) kube.Address {
	return f.Kind.address(o.GetNamespace(), o.GetName())
}

// carryOut returns the items with each pending one replaced by what write makes of it.
func (f Selection) carryOut(ctx context.Context, items Items, write func(Item) Item) Items {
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
			if done++; f.Progress != nil {
				f.Progress(done, total)
			}
			return nil
		})
	}
	_ = group.Wait() // A failure is in its item, and stops no other.
	return results
}
