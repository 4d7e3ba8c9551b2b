package bundle

import (
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// RunBy returns the Deployments among the given objects that run the bundle. It returns nil unless each of the
// bundle's Deployments is there with its name and its images. An image may come from a mirror.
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

// imagesOf returns the last element of each image's path, which a mirror leaves as it is.
func imagesOf(workload *kube.Object) []string {
	var images []string
	for _, container := range kube.Containers(workload) {
		images = append(images, path.Base(kube.Field[string](container, "image")))
	}
	return images
}

// OptionsOf returns the namespaces that a live Deployment was rendered for. It reports whether the Deployment came
// from a bundle, through opgrade or through OLM.
func OptionsOf(deployment *kube.Object) (Options, bool) {
	options := Options{Namespace: deployment.GetNamespace()}
	annotations := kube.Map(deployment.Object, "spec", "template", "metadata", "annotations")
	targets, rendered := annotations["olm.targetNamespaces"].(string)
	if rendered {
		options.WatchNamespaces = strings.Split(targets, ",")
	}
	return options, rendered
}
