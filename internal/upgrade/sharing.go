package upgrade

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// otherPackages returns the installations that come from the bundles of another package than pkg. It returns none if
// pkg is empty, because only bundles share what OLM lets them share.
func otherPackages(logs map[string]history.Log, pkg string) []string {
	if pkg == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(logs)), func(name string) bool {
		other := logs[name].Last().Package
		return other == "" || other == pkg
	})
}

// takenNames returns the function for source.Environment.Taken. An object of the same package in the same namespace is
// not taken, because it belongs to the very operator that is being installed, and --adopt must be able to move it.
func (u *Upgrader) takenNames(ctx context.Context, t target) func(kube.ID, string) (bool, error) {
	return func(id kube.ID, pkg string) (bool, error) {
		rivals := otherPackages(t.state.Others, pkg)
		at, served := t.apis.Locate(id, "v1")
		if !served || len(rivals) == 0 && !id.Type().IsWebhooks() {
			return false, nil
		}
		live, err := u.Cluster.Get(ctx, at)
		if apierrors.IsForbidden(err) { // The Observe stage reads the object again, and reports this.
			return false, nil
		}
		if live == nil || kube.InstallationOf(live) == t.request.Installation {
			return false, err
		}
		callsElsewhere := slices.ContainsFunc(kube.CABundleHolders(live), func(config map[string]any) bool {
			called := kube.Field[string](config, "service", "namespace")
			return called != "" && called != t.namespace
		})
		return callsElsewhere || slices.Contains(rivals, kube.InstallationOf(live)), nil
	}
}

// sharedAccounts finds out who else needs the service accounts that a bundle's installation is about to lose. It reads
// the other installations' revisions only if there is such an account.
func (u *Upgrader) sharedAccounts(
	ctx context.Context, t target, live map[kube.ID]*kube.Object,
) (plan.SharedAccounts, error) {
	pkg := cmp.Or(t.pkg, t.state.Log.Last().Package)
	shared := plan.SharedAccounts{With: otherPackages(t.state.Others, pkg), NeededBy: map[kube.ID]string{}}
	wanted := kube.Index(t.release.Objects)
	dropped := slices.DeleteFunc(slices.Collect(maps.Keys(live)), func(id kube.ID) bool {
		return id.Type() != kube.ServiceAccount || wanted[id] != nil
	})
	if pkg == "" || len(dropped) == 0 {
		return shared, nil
	}
	for _, name := range shared.With {
		other, err := u.History.StateOf(ctx, t.state.Others[name])
		if err != nil {
			return shared, err
		}
		shipped := other.Past(nil, nil).Shipped()
		for _, id := range dropped {
			if shipped[id] != nil {
				shared.NeededBy[id] = name
			}
		}
	}
	for _, id := range dropped {
		creator := kube.InstallationOf(live[id])
		if creator == "" || creator == t.request.Installation || t.state.Others[creator] != nil {
			continue
		}
		// The operator of an installation that was orphaned still runs. If that cannot be seen, the account stays.
		running, err := u.unmanagedDeployments(ctx, t, id.Namespace, kube.InstallationLabel+"="+creator)
		if err == nil && len(running) == 0 {
			shared.Inherited = append(shared.Inherited, id)
		}
	}
	return shared, nil
}
