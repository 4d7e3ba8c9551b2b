package apply

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

// maxPasses bounds the passes over instances that others keep creating or changing.
const maxPasses = 5

// store rewrites every instance until a pass changes nothing, which proves that none is left at an old version.
func (r Runner) store(ctx context.Context, step plan.Step) error {
	for pass := 1; ; pass++ {
		var result storagePass
		err := r.retryUntilServed(ctx, step.Title, nil, func() error {
			result = storagePass{}
			return r.storeAll(ctx, step, &result)
		})
		switch {
		case err != nil || result.written.Load() == 0:
			return err
		case pass < maxPasses:
		case result.moved.Load() == 0:
			return nil // A webhook changes them on every write, and each has been written several times.
		default:
			return fmt.Errorf("%s: someone keeps writing its instances through an old version; move that client to %s, and run the command again",
				step.Storage.CRD.Name, step.Storage.Resource.Version)
		}
	}
}

// awaitDefinition waits for the server to use the CRD as it is. Until then a write succeeds, and is stored as before.
func (r Runner) awaitDefinition(ctx context.Context, step plan.Step) error {
	s := step.Storage
	return poll(ctx, func(spent time.Duration) (bool, error) {
		live, err := r.Cluster.Get(ctx, kube.CRDAddress(s.CRD.Name))
		if err = cmp.Or(err, stillStores(live, s)); err != nil {
			return true, err
		}
		if used, err := r.Cluster.DiscoveryShows(ctx, live); used || err != nil {
			return true, err
		}
		if r.overdue(spent) {
			return true, fmt.Errorf("timed out: the server does not store %s as %s yet", s.CRD.Name, s.Target)
		}
		r.Progress.Report(step.Title, "waiting for the server to use the CRD")
		return false, nil
	})
}

func stillStores(crd *kube.Object, s *plan.Storage) error {
	if crd == nil || kube.StorageVersion(crd) != s.Target {
		return fmt.Errorf("%s no longer stores %s, as someone has changed it; run the command again to plan anew", s.CRD.Name, s.Target)
	}
	return nil
}

// storagePass counts the instances of one pass: all, those that the server wrote, and those whose managers moved.
type storagePass struct{ seen, written, moved atomic.Int64 }

func (r Runner) storeAll(ctx context.Context, step plan.Step, pass *storagePass) error {
	group, writing := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Parallel)
	for o, err := range r.Cluster.Objects(writing, step.Storage.Resource) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			r.Progress.Report(step.Title, fmt.Sprintf("%d instances", pass.seen.Add(1)))
			return r.storeOne(writing, step.Storage, o, pass)
		})
	}
	return group.Wait()
}

// storeOne sends a patch that changes no value. The server writes it only if the stored bytes would differ.
func (r Runner) storeOne(ctx context.Context, s *plan.Storage, o *kube.Object, pass *storagePass) error {
	at := addressOf(o, s.Resource)
	return r.locked(ctx, at, o, func(live *kube.Object) error {
		if live == nil {
			return nil
		}
		patch := map[string]any{}
		if managers := movedManagers(live.GetManagedFields(), s.Resource.GroupVersion(), s.Keep); managers != nil {
			patch = managersPatch(managers)
			pass.moved.Add(1)
		}
		answer, err := r.Cluster.Write().Patch(ctx, at, lockedTo(live, patch))
		if s.Fallback != "" && refused(err) {
			old := at
			old.Version = s.Fallback
			answer, err = r.Cluster.Write().Patch(ctx, old, patch)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be rewritten: %w", at.ID, err)
		}
		if answer.Metadata.ResourceVersion != live.GetResourceVersion() {
			pass.written.Add(1)
		}
		return nil
	})
}

// refused reports whether a schema or an admission webhook has turned a write down.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

func addressOf(o *kube.Object, resource schema.GroupVersionResource) kube.Address {
	return kube.Address{ID: kube.IDOf(o), Version: resource.Version, Resource: resource.Resource}
}

func (r Runner) trim(ctx context.Context, s *plan.Storage) error {
	at := kube.CRDAddress(s.CRD.Name)
	live, err := r.Cluster.Get(ctx, at)
	if err != nil {
		return err
	}
	return r.locked(ctx, at, live, func(live *kube.Object) error {
		if err := stillStores(live, s); err != nil {
			return err
		}
		patch := map[string]any{"status": map[string]any{"storedVersions": []string{s.Target}}}
		if _, err := r.Cluster.Write().PatchStatus(ctx, at, lockedTo(live, patch)); err != nil {
			return fmt.Errorf("%s: trimming status.storedVersions: %w", s.CRD.Name, err)
		}
		return nil
	})
}
