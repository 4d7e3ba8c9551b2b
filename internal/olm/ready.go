package olm

import (
	"slices"

	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

func csvAddress() release.Address {
	id := release.ID{Group: "operators.coreos.com", Kind: "ClusterServiceVersion", Namespace: namespace, Name: packageServer}
	return release.Address{ID: id, Version: "v1alpha1", Resource: "clusterserviceversions"}
}

// await adds the package server to OLM's two Deployments. Its CSV keeps its name from one release to the
// next, and with it a phase that may be the old version's, so the Deployment must show the new image too.
// See https://github.com/operator-framework/operator-lifecycle-manager/issues/706.
func await(after []*release.Object) []plan.Target {
	csv := release.Index(after)[csvAddress().ID]
	if csv == nil {
		return nil
	}
	deployment := release.ID{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: packageServer}
	api := release.ID{Group: "apiregistration.k8s.io", Kind: "APIService", Name: "v1.packages.operators.coreos.com"}
	return []plan.Target{
		{At: csvAddress(), Health: health.Of},
		{At: release.Address{ID: deployment, Version: "v1", Resource: "deployments"}, Health: running(images(csv))},
		{At: release.Address{ID: api, Version: "v1", Resource: "apiservices"}, Health: health.Of},
	}
}

func running(wanted []string) func(*release.Object) health.State {
	return func(live *release.Object) health.State {
		for _, image := range wanted {
			if live != nil && !slices.Contains(images(live), image) {
				return health.NotReady("OLM has not moved it to the image %s", image)
			}
		}
		return health.Of(live)
	}
}

func images(o *release.Object) []string {
	var found []string
	for _, container := range release.Containers(o) {
		found = append(found, release.Field[string](container, "image"))
	}
	return found
}
