package kube

import "slices"

// Images returns the distinct container images of the objects, sorted.
func Images(objects []*Object) []string {
	var images []string
	for _, o := range objects {
		for _, container := range Containers(o) {
			images = append(images, Field[string](container, "image"))
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}
