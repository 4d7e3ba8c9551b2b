package migrate

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/fields"
)

// store rewrites every instance, and repeats that until a pass changes nothing. Such a pass proves that no instance
// is still stored at an old version.
func (r stepRunner) store(ctx context.Context) error {
	for pass := 1; ; pass++ {
		var result storagePass
		err := r.RetryUntilServed(ctx, r.title, nil, func() error {
			result = storagePass{}
			return r.storeAll(ctx, &result)
		})
		switch {
		case err != nil || result.written.Load() == 0:
			return err
		case pass < maxPasses:
		case result.moved.Load() == 0:
			// A webhook changes the instances on every write. By now each has been stored at the new version.
			return nil
		default:
			return fmt.Errorf("%s: someone keeps writing its instances through an old version; "+
				"move that client to %s, and run the command again",
				r.Storage.CRD.Name, r.Storage.Resource.Version)
		}
	}
}

// awaitStorageVersion waits until the server uses the CRD's new storage version. Before that, a write succeeds but is
// stored at the old version.
func (r stepRunner) awaitStorageVersion(ctx context.Context) error {
	s := r.Storage
	return cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		live, err := r.Cluster.Get(ctx, kube.CRDAddress(s.CRD.Name))
		if err = cmp.Or(err, stillStores(live, s)); err != nil {
			return true, err
		}
		if used, err := r.Cluster.DiscoveryShows(ctx, live); used || err != nil {
			return true, err
		}
		if r.Overdue(spent) {
			return true, fmt.Errorf("timed out: the server does not store %s as %s yet", s.CRD.Name, s.Target)
		}
		r.Progress.Report(r.title, "waiting for the server to use the CRD")
		return false, nil
	})
}

// stillStores returns an error unless the live CRD has the storage version that was planned.
func stillStores(crd *kube.Object, s *schedule.Storage) error {
	if crd == nil || kube.StorageVersion(crd) != s.Target {
		return fmt.Errorf("%s no longer stores %s, as someone has changed it; "+
			"run the command again to plan anew", s.CRD.Name, s.Target)
	}
	return nil
}

// storagePass counts the instances of one pass.
type storagePass struct {
	seen atomic.Int64
	// written counts the instances that the server stored again.
	written atomic.Int64
	// moved counts the instances whose managedFields named an old version.
	moved atomic.Int64
}

func (r stepRunner) storeAll(ctx context.Context, pass *storagePass) error {
	group, writing := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Parallel)
	for o, err := range r.Cluster.Objects(writing, r.Storage.Resource) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			r.Progress.Report(r.title, fmt.Sprintf("%d instances", pass.seen.Add(1)))
			return r.storeOne(writing, r.Storage, o, pass)
		})
	}
	return group.Wait()
}

// storeOne sends a patch that changes no value. The server stores the instance again only if the stored bytes would
// differ.
func (r stepRunner) storeOne(ctx context.Context, s *schedule.Storage, o *kube.Object, pass *storagePass) error {
	at := addressOf(o, s.Resource)
	return r.Cluster.WriteLocked(ctx, at, o, func(live *kube.Object) error {
		if live == nil {
			return nil
		}
		patch := map[string]any{}
		if managers := fields.MoveVersions(live.GetManagedFields(), s.Resource.GroupVersion(), s.Keep); managers != nil {
			patch = fields.Patch(managers)
			pass.moved.Add(1)
		}
		answer, err := r.Cluster.Write().Patch(ctx, at, cluster.LockedTo(live, patch))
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

// refused reports whether a schema or an admission webhook has rejected a write.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

func addressOf(o *kube.Object, resource schema.GroupVersionResource) kube.Address {
	return kube.Address{ID: kube.IDOf(o), Version: resource.Version, Resource: resource.Resource}
}

// trim sets the CRD's status.storedVersions to the storage version alone.
func (r stepRunner) trim(ctx context.Context) error {
	s := r.Storage
	at := kube.CRDAddress(s.CRD.Name)
	live, err := r.Cluster.Get(ctx, at)
	if err != nil {
		return err
	}
	return r.Cluster.WriteLocked(ctx, at, live, func(live *kube.Object) error {
		if err := stillStores(live, s); err != nil {
			return err
		}
		patch := map[string]any{"status": map[string]any{"storedVersions": []string{s.Target}}}
		if _, err := r.Cluster.Write().PatchStatus(ctx, at, cluster.LockedTo(live, patch)); err != nil {
			return fmt.Errorf("%s: trimming status.storedVersions: %w", s.CRD.Name, err)
		}
		return nil
	})
}
