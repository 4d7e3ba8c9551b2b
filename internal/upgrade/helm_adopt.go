package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/live"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/plan"
)

// withAdoptedHelmRelease prepares the adoption of an operator that Helm installed. Helm's record becomes the base if
// there is no other, and is retired once the upgrade has succeeded. A release counts only if the new release takes over
// one of its workloads, so that adopting a shared CRD does not prune the rest of someone's chart.
func (u *Upgrader) withAdoptedHelmRelease(ctx context.Context, t target) (target, error) {
	if t.request.CRDsOnly {
		return t, nil
	}
	release := cmp.Or(u.helmReleaseToAdopt(ctx, t), t.unretiredHelmRelease())
	if release == "" {
		return t, nil
	}
	store, name := u.helmStore(t.request, release)
	record, err := store.Running(ctx, name)
	switch {
	case apierrors.IsForbidden(err):
		return t.withNotes(fmt.Sprintf("You may not read the record of the Helm release %s, "+
			"so it is not the base and is not retired.", release)), nil
	case err != nil:
		return t, err
	case record == nil:
		return t.withNotes(fmt.Sprintf("No record shows the Helm release %s as installed, so none is the base or "+
			"is retired. If Helm keeps its records in ConfigMaps, set HELM_DRIVER=configmap.", release)), nil
	}
	if t, err = withRetirement(ctx, t, store, release); err != nil {
		return t, err
	}
	if t.base != nil || t.state.Base != nil && !t.state.OnlyCRDs() {
		return t, nil
	}
	base, err := record.AsRendered(t.apis.Scope)
	t.base = &base
	return t.withNotes("The base is " + base.Source + "."), err
}

// withRetirement makes the target retire a Helm release, unless the user may not. Finding that out only at the end
// would leave a revision that can never be finished.
func withRetirement(ctx context.Context, t target, store helm.Store, release string) (target, error) {
	if t.request.WillApply {
		if missing, err := store.Cluster.MissingPermissions(ctx, store.Permission("update")); err != nil {
			return t, err
		} else if missing != nil {
			return t.withNotes(fmt.Sprintf("You may not update the record of the Helm release %s, so it is not "+
				"retired, and `helm uninstall` can still delete the operator.", release)), nil
		}
	}
	t.retires = release
	return t.withNotes(fmt.Sprintf("Once this has succeeded, the Helm release %s is marked as uninstalled, "+
		"so that `helm uninstall` deletes none of its objects.", release)), nil
}

// helmReleaseToAdopt returns the namespace and name of the Helm release that runs the target's workloads, or "".
func (u *Upgrader) helmReleaseToAdopt(ctx context.Context, t target) string {
	if !t.request.Adopt {
		return ""
	}
	// A workload that cannot be read fails the Observe stage, which reports the error.
	reader := live.NewReader(u.Cluster, t.apis, nil)
	workloads, _ := check.RunningWorkloads(ctx, reader, t.release.Objects, kube.Type.RunsContinuously)
	for _, workload := range workloads {
		_, driven := owner.HelmDriver(workload)
		if release := owner.HelmRelease(workload); release != "" && !driven {
			return release
		}
	}
	return ""
}

// unretiredHelmRelease returns the Helm release whose adoption was interrupted, has failed or was rolled back, or "".
// Such an adoption may have removed Helm's marks, so that only the revisions still name the release.
func (t target) unretiredHelmRelease() string {
	for _, attempt := range t.state.Attempts {
		if attempt.Content.Retires != "" {
			return attempt.Content.Retires
		}
	}
	if base := t.state.Base; base != nil && base.Operation == plan.Rollback {
		return base.Content.Retires
	}
	return ""
}

func (u *Upgrader) helmStore(request Request, release string) (store helm.Store, name string) {
	namespace, name, _ := strings.Cut(release, "/")
	return helm.Store{Cluster: u.Cluster.As(owner.HelmManager), Namespace: namespace, Driver: request.HelmDriver}, name
}

// retireHelmRelease leaves the adopted release as `helm uninstall --keep-history` would, so its values can still be
// read. A rollback leaves that to the next upgrade, because the user may want to return to Helm.
func (u *Upgrader) retireHelmRelease(ctx context.Context, t target) error {
	if t.retires == "" || t.request.Operation != plan.Upgrade {
		return nil
	}
	store, name := u.helmStore(t.request, t.retires)
	entries, err := store.History(ctx, name)
	if err != nil || !entries.Installed() {
		return err
	}
	if err := store.Supersede(ctx, name, entries[:len(entries)-1], nil); err != nil {
		return err
	}
	description := "Adopted by opgrade as " + t.request.Installation
	return store.SetStatus(ctx, name, entries.Last().Revision, common.StatusUninstalled, description)
}
