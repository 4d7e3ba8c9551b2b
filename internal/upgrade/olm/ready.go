package olm

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/plan"
)

func csvAddress() kube.Address {
	id := kube.ID{Group: "operators.coreos.com", Kind: "ClusterServiceVersion", Namespace: namespace, Name: packageServer}
	return kube.Address{ID: id, Version: "v1alpha1", Resource: "clusterserviceversions"}
}

// await returns the package server's objects, to be waited for besides OLM's two Deployments. The CSV keeps its name
// from one release to the next, so its phase may still be the old version's. The Deployment must therefore show the
// new image too. See https://github.com/operator-framework/operator-lifecycle-manager/issues/706.
func await(after []*kube.Object) []plan.Target {
	csv := kube.Index(after)[csvAddress().ID]
	if csv == nil {
		return nil
	}
	deployment := kube.ID{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: packageServer}
	api := kube.ID{Group: "apiregistration.k8s.io", Kind: "APIService", Name: "v1.packages.operators.coreos.com"}
	return []plan.Target{
		{At: csvAddress(), Health: health.Of},
		{At: kube.Address{ID: deployment, Version: "v1", Resource: "deployments"}, Health: running(csv)},
		{At: kube.Address{ID: api, Version: "v1", Resource: "apiservices"}, Health: health.Of},
	}
}

// running returns a health check that also requires a workload to have the CSV's images.
func running(csv *kube.Object) func(*kube.Object) health.State {
	wanted := kube.Images([]*kube.Object{csv})
	return func(live *kube.Object) health.State {
		for _, image := range wanted {
			if live != nil && !slices.Contains(kube.Images([]*kube.Object{live}), image) {
				return health.NotReady("OLM has not moved it to the image %s", image)
			}
		}
		return health.Of(live)
	}
}
