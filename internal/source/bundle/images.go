package bundle

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// Images returns the images that the CSV names, in order: those of its containers, those in the environment variables
// RELATED_IMAGE_*, and its relatedImages.
func (b *Bundle) Images() []string {
	var deployments []*kube.Object
	for _, d := range b.csv.Spec.Install.Spec.Deployments {
		deployments = append(deployments, d.object())
	}
	return slices.Compact(slices.Sorted(slices.Values(append(kube.ImagesToMirror(deployments), b.relatedImages...))))
}

func relatedImagesOf(csv *kube.Object) []string {
	var images []string
	for _, related := range kube.Maps(csv.Object, "spec", "relatedImages") {
		if image := kube.Field[string](related, "image"); image != "" {
			images = append(images, image)
		}
	}
	return images
}

// object returns the Deployment as the CSV has it. It shares its spec with d.
func (d deployment) object() *kube.Object {
	return newObject(kube.Deployment, "", d.Name, map[string]any{"spec": d.Spec})
}
