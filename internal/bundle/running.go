package bundle

import (
	"path"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release"
)

// RunBy returns the Deployments among the given objects that run the bundle. It returns nil unless each of the
// bundle's Deployments is there with its name and its images. An image may come from a mirror.
func (b *Bundle) RunBy(objects []*release.Object) []*release.Object {
	var running []*release.Object
	for _, d := range b.csv.Spec.Install.Spec.Deployments {
		wanted := imagesOf(newObject(release.Deployment, "", d.Name, map[string]any{"spec": d.Spec}))
		i := slices.IndexFunc(objects, func(o *release.Object) bool {
			if release.TypeOf(o) != release.Deployment || o.GetName() != d.Name {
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
func imagesOf(workload *release.Object) []string {
	var images []string
	for _, container := range release.Containers(workload) {
		images = append(images, path.Base(release.Field[string](container, "image")))
	}
	return images
}

// OptionsOf returns the namespaces that a live Deployment was rendered for. It reports whether the Deployment came
// from a bundle, through opgrade or through OLM.
func OptionsOf(deployment *release.Object) (Options, bool) {
	options := Options{Namespace: deployment.GetNamespace()}
	annotations := release.Map(deployment.Object, "spec", "template", "metadata", "annotations")
	targets, rendered := annotations["olm.targetNamespaces"].(string)
	if rendered {
		options.WatchNamespaces = strings.Split(targets, ",")
	}
	return options, rendered
}
