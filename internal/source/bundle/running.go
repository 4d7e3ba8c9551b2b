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
		wanted := imagesOf(newObject(kube.Deployment, "", d.Name, map[string]any{"spec": d.Spec}))
		i := slices.IndexFunc(objects, func(o *kube.Object) bool {
			if kube.TypeOf(o) != kube.Deployment || o.GetName() != d.Name {
				return false
			}
			images := imagesOf(o)
			return !slices.ContainsFunc(wanted, func(image string) bool { return !slices.Contains(images, image) })
		})
		if i < 0 {
			return nil
		}
		running = append(running, objects[i])
	}
	return running
}

// imagesOf returns the last path element of each of a workload's images, which is the part that a mirror preserves.
func imagesOf(workload *kube.Object) []string {
	var images []string
	for _, container := range kube.Containers(workload) {
		images = append(images, path.Base(kube.Field[string](container, "image")))
	}
	return images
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
