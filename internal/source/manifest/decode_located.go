package manifest

import "opgrade.dev/opgrade/internal/kube"

// DecodeLocated returns every object in a file, even if two share an ID, and where each is written.
func DecodeLocated(file File) ([]*kube.Object, kube.Locations, error) {
	entries, err := decode([]File{file})
	objects, locations := make([]*kube.Object, len(entries)), kube.Locations{}
	for i, e := range entries {
		objects[i], locations[e.object] = e.object, []kube.Location{e.location}
	}
	return objects, locations, err
}
