package migrate

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/fields"
)

// restore gives the instances the values that they had before the migration. It first saves the values that it
// replaces, so that the rollback can be rolled back too.
func (r stepRunner) restore(ctx context.Context) error {
	return r.RetryUntilServed(ctx, r.title, nil, func() error {
		var all []preview.Saved
		for o, err := range r.Cluster.Objects(ctx, r.Rewrite.Under.Resource(r.Rewrite.Version)) {
			var restored *kube.Object
			if err == nil {
				restored, err = restoredForm(r.Rewrite, o)
			}
			if err != nil {
				return err
			} else if restored != nil {
				all = append(all, preview.Saved{Before: o, After: restored})
			}
		}
		if err := r.writer.Save(ctx, all); err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(cluster.Parallel)
		for i, s := range all {
			r.Progress.Report(r.title, fmt.Sprintf("%d of %d", i, len(all)))
			group.Go(func() error { return r.restoreOne(ctx, s.Before) })
		}
		return group.Wait()
	})
}

// restoredForm returns an instance as it is to be restored, or nil if it is to stay as it is.
func restoredForm(w *schedule.Rewrite, o *kube.Object) (*kube.Object, error) {
	id := kube.IDOf(o)
	restored, changed := w.Restoration.Restore(o, w.Under)
	switch {
	case w.Skip[id]:
		return nil, nil
	case changed && !w.Accepted[id]:
		return nil, fmt.Errorf("%s was changed after the plan was made, and is left as it is; run the command again to plan anew", id)
	}
	return restored, nil
}

func (r stepRunner) restoreOne(ctx context.Context, o *kube.Object) error {
	w := r.Rewrite
	at := addressOf(o, w.Under.Resource(w.Version))
	return r.Cluster.WriteLocked(ctx, at, o, func(live *kube.Object) error {
		if live == nil {
			return nil
		}
		restored, err := restoredForm(w, live)
		if restored == nil {
			return err
		}
		former := restored.GetManagedFields()
		if err := r.RetryUntilServed(ctx, r.title, cluster.UnknownFields, func() error { return r.putBack(ctx, at, live, restored) }); err != nil {
			return fmt.Errorf("%s cannot be restored: %w", at.ID, err)
		}
		return r.handBack(ctx, at, former)
	})
}

// handBack gives the restored fields to the managers that had applied them, whose next apply would otherwise
// conflict. This takes a separate write, because the server always gives a changed field to the writer.
func (r stepRunner) handBack(ctx context.Context, at kube.Address, former []metav1.ManagedFieldsEntry) error {
	if len(former) == 0 {
		return nil
	}
	return r.Cluster.Amend(ctx, at, func(live *kube.Object) map[string]any {
		if entries := fields.HandBack(live.GetManagedFields(), former, live.GetAPIVersion()); entries != nil {
			return fields.Patch(entries)
		}
		return nil
	})
}

// putBack writes a restored instance, and lowers its status.version first. An instance's version is the higher of its
// annotation and its status. If the spec were written first and opgrade were then killed, the old spec would count as
// migrated.
func (r stepRunner) putBack(ctx context.Context, at kube.Address, live, restored *kube.Object) error {
	restored.SetManagedFields(nil) // The server keeps the live managedFields.
	if from, to := preview.StatusVersion(live), preview.StatusVersion(restored); from != "" && (to == "" || kube.Lower(to, from)) {
		patch := map[string]any{"status": map[string]any{"version": kube.Map(restored.Object, "status")["version"]}}
		answer, err := r.Cluster.Write().PatchStatus(ctx, at, cluster.LockedTo(live, patch))
		if err == nil {
			restored.SetResourceVersion(answer.Metadata.ResourceVersion)
			// If the CRD has no status subresource, the next write includes the status.
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := r.Cluster.Write().Replace(ctx, at, restored)
	return err
}
