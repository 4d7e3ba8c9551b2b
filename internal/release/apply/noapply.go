package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/fields"
	"opgrade.dev/opgrade/internal/release/plan"
)

// createWithoutApply creates an object that server-side apply would refuse.
func (r Runner) createWithoutApply(ctx context.Context, c *plan.Change) (cluster.Answer, error) {
	answer, err := r.Cluster.Write().Create(ctx, c.At, c.Body())
	if apierrors.IsAlreadyExists(err) {
		var live *kube.Object
		if live, err = r.Cluster.Get(ctx, c.At); err != nil {
			return answer, err
		}
		// The object is this installation's if the create was repeated after its answer was lost.
		if live == nil || kube.InstallationOf(live) != kube.InstallationOf(c.Body()) {
			return answer, c.Overtaken("was created by someone else")
		}
		answer.Metadata.ResourceVersion = live.GetResourceVersion()
	}
	if err != nil {
		return answer, err
	}
	return answer, r.recordAsApplied(ctx, c.At)
}

// updateWithoutApply updates an object that server-side apply would refuse, provided that the object still has this
// resource version.
func (r Runner) updateWithoutApply(ctx context.Context, c *plan.Change, version string) error {
	if _, err := r.Cluster.Write().Patch(ctx, c.At, c.Result.WholePatch(version)); err != nil {
		return err
	}
	return r.recordAsApplied(ctx, c.At)
}

// recordAsApplied moves the fields that opgrade has written to its Apply entry in managedFields. Later merges rely
// on that entry to tell opgrade's values from edits.
func (r Runner) recordAsApplied(ctx context.Context, at kube.Address) error {
	return r.Cluster.Amend(ctx, at, func(live *kube.Object) map[string]any {
		moved := kube.WithOwnMetadata(live)
		if csaupgrade.UpgradeManagedFields(moved, sets.New(r.Cluster.Manager), r.Cluster.Manager) != nil {
			return nil // The conversion fails only on entries that do not parse, which the server does not store.
		}
		return fields.Patch(moved.GetManagedFields())
	})
}
