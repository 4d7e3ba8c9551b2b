package bundle

import (
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// RunBy returns the Deployments among objects that run this bundle. It returns nil unless every Deployment of the
// bundle is present with the same name and images. Images may come from a mirror.
func (b *Bundle) RunBy(objects []*kube.Object) []*kube.Object {
	var running []*kube.Object
	for _, d := range b.csv.Spec.Install.Spec.Deployments {
		wanted := kube.Images([]*kube.Object{d.object()})
		i := slices.IndexFunc(objects, func(o *kube.Object) bool {
			return kube.TypeOf(o) == kube.Deployment && o.GetName() == d.Name && runsAll(o, wanted)
		})
		if i < 0 {
			return nil
		}
		running = append(running, objects[i])
	}
	return running
}

// runsAll reports whether a workload has all the images. It compares the last element of each path, which is the part
// that a mirror preserves.
func runsAll(workload *kube.Object, images []string) bool {
	running := kube.Images([]*kube.Object{workload})
	return !slices.ContainsFunc(images, func(image string) bool {
		return !slices.ContainsFunc(running, func(other string) bool { return path.Base(other) == path.Base(image) })
	})
}

// OptionsOf returns the install and watch namespaces of a live Deployment. The second result is true if opgrade or OLM
// created the Deployment from a bundle.
func OptionsOf(deployment *kube.Object) (Options, bool) {
	options := Options{Namespace: deployment.GetNamespace()}
	annotations := kube.Map(deployment.Object, "spec", "template", "metadata", "annotations")
	targets, rendered := annotations["olm.targetNamespaces"].(string)
	if rendered {
		options.WatchNamespaces = strings.Split(targets, ",")
	}
	return options, rendered
}
