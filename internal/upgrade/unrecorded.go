package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/release"
)

// unrecorded finds the Deployments that opgrade applied, and describes by name each installation of theirs that is not
// among the recorded ones. It only adds a hint to other output, so it finds none if Deployments cannot be listed.
func (u *Upgrader) unrecorded(ctx context.Context, recorded []string) map[string]string {
	at := release.Address{ID: release.ID{Group: "apps", Kind: "Deployment"}, Version: "v1", Resource: "deployments"}
	deployments, _ := u.Cluster.List(ctx, at, release.InstallationLabel, func(o *release.Object) { delete(o.Object, "spec") })
	found := map[string]string{}
	for _, o := range deployments {
		if name := release.InstallationOf(o); found[name] == "" && !slices.Contains(recorded, name) {
			found[name] = fmt.Sprintf("opgrade applied %s as %s, but namespace %s has no revision of it; "+
				"check --state-namespace, restore the revisions, or apply with the installed release as --base",
				release.IDOf(o), name, u.History.Namespace)
		}
	}
	return found
}

// unrecordedWarnings returns what unrecorded finds, in the order of the installations' names.
func (u *Upgrader) unrecordedWarnings(ctx context.Context, recorded []string) []string {
	found := u.unrecorded(ctx, recorded)
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		warnings = append(warnings, found[name])
	}
	return warnings
}

// notInstalled is the error for an installation without revisions. It says so if the operator is there all the same.
func (u *Upgrader) notInstalled(ctx context.Context, name string) error {
	if hint := u.unrecorded(ctx, nil)[name]; hint != "" {
		return fmt.Errorf("%s: %w: %s", name, ErrNotInstalled, hint)
	}
	return fmt.Errorf("%s: %w in namespace %s; `opgrade status` lists them", name, ErrNotInstalled, u.History.Namespace)
}
