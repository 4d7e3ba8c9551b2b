package bundle

import (
	"context"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/oci"
)

// Images returns the images that the sources need, among them the image of each source that is one. Unlike Load, it
// takes any number of bundles, and includes hooks.
func (l Loader) Images(ctx context.Context, refs ...string) ([]string, error) {
	var images []string
	for _, ref := range refs {
		if !Is(ref) {
			objects, err := l.Manifests.Objects(ctx, ref)
			if err != nil {
				return nil, err
			}
			images = append(images, kube.ImagesToMirror(objects)...)
			continue
		}
		b, err := Read(ctx, l.Puller, ref)
		if err != nil {
			return nil, err
		}
		images = append(images, b.Images()...)
		if image, isImage := oci.Name(ref); isImage {
			images = append(images, image)
		}
	}
	return images, nil
}

// Images returns, in order, the images that the CSV's deployments run or name, and its relatedImages.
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
