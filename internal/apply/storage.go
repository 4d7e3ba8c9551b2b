package apply

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// maxPasses bounds the passes over instances that others keep creating or changing.
const maxPasses = 5

// define writes a CRD that an earlier step has written too.
func (r Runner) define(ctx context.Context, step plan.Step) error {
	for _, c := range step.Changes {
		fresh, err := r.Cluster.Get(ctx, c.At)
		if err == nil {
			c, err = c.Onto(fresh)
		}
		if err == nil {
			err = r.write(ctx, step.Title, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// store rewrites every instance until a pass changes nothing, which proves that none is left at an old version.
func (r Runner) store(ctx context.Context, step plan.Step) error {
	if err := r.awaitDefinition(ctx, step); err != nil {
		return err
	}
	for pass := 1; ; pass++ {
		var result storagePass
		err := r.patiently(ctx, step.Title, func() error {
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
	for start := time.Now(); ; {
		live, err := r.definition(ctx, step.Storage)
		if err != nil {
			return err
		}
		if used, err := r.Cluster.Uses(ctx, live); used || err != nil {
			return err
		}
		if time.Now().After(later(r.Deadline, start.Add(settle))) {
			return fmt.Errorf("timed out: the server does not store %s as %s yet", live.GetName(), step.Storage.Target)
		}
		r.Progress.Say(step.Title, "waiting for the server to use the CRD")
		if err := pause(ctx, start); err != nil {
			return err
		}
	}
}

// definition reads the CRD, which must still have the planned storage version.
func (r Runner) definition(ctx context.Context, s *plan.Storage) (*release.Object, error) {
	live, err := r.Cluster.Get(ctx, release.CRDAddress(s.CRD.Name))
	if err != nil {
		return nil, err
	}
	if live == nil || !slices.ContainsFunc(release.Maps(live.Object, "spec", "versions"), func(version map[string]any) bool {
		return version["name"] == s.Target && version["storage"] == true
	}) {
		return nil, fmt.Errorf("%s no longer stores %s, as someone has changed it; run the command again to plan anew", s.CRD.Name, s.Target)
	}
	return live, nil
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
			r.Progress.Say(step.Title, fmt.Sprintf("%d instances", pass.seen.Add(1)))
			return r.storeOne(writing, step.Storage, o, pass)
		})
	}
	return group.Wait()
}

// storeOne sends a patch that changes no value. The server writes it only if the stored bytes would differ.
func (r Runner) storeOne(ctx context.Context, s *plan.Storage, o *release.Object, pass *storagePass) error {
	at := addressOf(o, s.Resource)
	for range maxRebases {
		metadata := map[string]any{"resourceVersion": o.GetResourceVersion()}
		if managers := movedManagers(o.GetManagedFields(), s.Resource.GroupVersion(), s.Keep); managers != nil {
			metadata["managedFields"] = managers
			pass.moved.Add(1)
		}
		var answer cluster.Answer
		err := cluster.Retry(ctx, func() (err error) {
			answer, err = r.Cluster.Write().Patch(ctx, at, map[string]any{"metadata": metadata})
			return err
		})
		switch {
		case err == nil && answer.Metadata.ResourceVersion != o.GetResourceVersion():
			pass.written.Add(1)
			return nil
		case err == nil || apierrors.IsNotFound(err):
			return nil
		case !apierrors.IsConflict(err):
			return fmt.Errorf("%s cannot be rewritten: %w", at.ID, err)
		}
		if o, err = r.Cluster.Get(ctx, at); o == nil {
			return err
		}
	}
	return fmt.Errorf("%s changes too often to be written safely; run the command again", at.ID)
}

func addressOf(o *release.Object, resource schema.GroupVersionResource) release.Address {
	return release.Address{ID: release.IDOf(o), Version: resource.Version, Resource: resource.Resource}
}

func (r Runner) trim(ctx context.Context, s *plan.Storage) error {
	for attempt := 1; ; attempt++ {
		live, err := r.definition(ctx, s)
		if err != nil {
			return err
		}
		err = cluster.Retry(ctx, func() error {
			_, err := r.Cluster.Write().PatchStatus(ctx, release.CRDAddress(s.CRD.Name), map[string]any{
				"metadata": map[string]any{"resourceVersion": live.GetResourceVersion()},
				"status":   map[string]any{"storedVersions": []string{s.Target}},
			})
			return err
		})
		if err == nil {
			return nil
		} else if !apierrors.IsConflict(err) || attempt == maxRebases {
			return fmt.Errorf("%s: trimming status.storedVersions: %w", s.CRD.Name, err)
		}
	}
}

// patiently repeats work while a webhook does not answer: a pod is ready a moment before its Service leads to it.
func (r Runner) patiently(ctx context.Context, title string, work func() error) error {
	for start := time.Now(); ; {
		err := work()
		if !cluster.WebhookDown(err) || time.Now().After(r.Deadline) {
			return err
		}
		r.Progress.Say(title, "waiting for a webhook")
		if pause(ctx, start) != nil {
			return err
		}
	}
}
