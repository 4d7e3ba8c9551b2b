package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// deployments lists the Deployments in a namespace, or in all, that match a label selector. It leaves out those that
// have an owner, because an operator may copy the labels of an instance to what it creates for it.
func (u *Upgrader) deployments(ctx context.Context, namespace, selector string) ([]*kube.Object, error) {
	at := kube.Address{Version: "v1", Resource: "deployments"}
	at.ID = kube.ID{Group: "apps", Kind: "Deployment", Namespace: namespace}
	found, err := u.Cluster.List(ctx, at, selector, func(o *kube.Object) { o.SetManagedFields(nil) })
	return slices.DeleteFunc(found, func(o *kube.Object) bool { return len(o.GetOwnerReferences()) > 0 }), err
}

// strays returns the Deployments that belong to the installation but are not among the known objects, such as one
// that a release dropped and a restore brought back. It looks in the namespaces of the release's own Deployments.
func (u *Upgrader) strays(ctx context.Context, in plan.Input, known map[kube.ID]*kube.Object) ([]kube.ID, error) {
	var strays []kube.ID
	asked := map[string]bool{}
	current := kube.Images(slices.Collect(maps.Values(known)))
	for _, o := range in.Release.Objects {
		if kube.TypeOf(o) != kube.Deployment || asked[o.GetNamespace()] {
			continue
		}
		asked[o.GetNamespace()] = true
		found, err := u.deployments(ctx, o.GetNamespace(), "")
		if err != nil && !apierrors.IsForbidden(err) { // An upgrade does not need the permission to list.
			return nil, err
		}
		for _, live := range found {
			ours := kube.InstallationOf(live) == in.Installation || runsEarlierRelease(live, in.Past.Images, current)
			if id := kube.IDOf(live); ours && known[id] == nil && live.GetDeletionTimestamp() == nil {
				strays = append(strays, id)
			}
		}
	}
	return strays, nil
}

// runsEarlierRelease reports whether another tool seems to have created a Deployment from an earlier release of the
// installation. Such a Deployment lacks the installation's label, so its images identify it: all of them appear in
// recorded revisions, and at least one is not among the current images.
func runsEarlierRelease(live *kube.Object, recorded, current []string) bool {
	images := kube.Images([]*kube.Object{live})
	missingFrom := func(list []string) bool {
		return slices.ContainsFunc(images, func(image string) bool { return !slices.Contains(list, image) })
	}
	return kube.InstallationOf(live) == "" && !missingFrom(recorded) && missingFrom(current)
}

// unrecorded finds the installations that have Deployments in the cluster but are not among the recorded ones, and
// returns a hint for each by name. The hints are optional, so it returns none if Deployments cannot be listed.
func (u *Upgrader) unrecorded(ctx context.Context, recorded []string) map[string]string {
	deployments, _ := u.deployments(ctx, "", kube.InstallationLabel)
	found := map[string]string{}
	for _, o := range deployments {
		if name := kube.InstallationOf(o); found[name] == "" && !slices.Contains(recorded, name) {
			found[name] = fmt.Sprintf("opgrade applied %s as %s, but namespace %s has no revision of it; "+
				"check --state-namespace, restore the revisions, or apply with the installed release as --base",
				kube.IDOf(o), name, u.History.Namespace)
		}
	}
	return found
}

// unrecordedWarnings returns the hints of unrecorded in the order of the installations' names.
func (u *Upgrader) unrecordedWarnings(ctx context.Context, recorded []string) []string {
	found := u.unrecorded(ctx, recorded)
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		warnings = append(warnings, found[name])
	}
	return warnings
}

// notInstalled returns the error for an installation without revisions, with a hint if its Deployment exists anyway.
func (u *Upgrader) notInstalled(ctx context.Context, name string) error {
	if hint := u.unrecorded(ctx, nil)[name]; hint != "" {
		return fmt.Errorf("%s: %w: %s", name, ErrNotInstalled, hint)
	}
	return fmt.Errorf("%s: %w in namespace %s; `opgrade status` lists them", name, ErrNotInstalled, u.History.Namespace)
}
