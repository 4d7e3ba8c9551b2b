package check

import (
	"cmp"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// aboutFiles is About for objects that may have come from files, and adds where they are written.
func (f Finding) aboutFiles(in Input, objects []*kube.Object) Finding {
	var ids []kube.ID
	for _, o := range objects {
		ids = append(ids, kube.IDOf(o))
	}
	f.Locations = locate(in.Locations, objects)
	return f.About(sortedIDs(ids)...)
}

// locate returns where the objects are written, in the order of their IDs, and at most MaxObjects places.
func locate(known kube.Locations, objects []*kube.Object) []kube.Location {
	var locations []kube.Location
	for _, o := range objects {
		for _, location := range known[o] {
			location.Object = kube.IDOf(o) // The file itself may not name the namespace.
			locations = append(locations, location)
		}
	}
	slices.SortFunc(locations, func(a, b kube.Location) int {
		return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	locations = slices.Compact(locations)
	return locations[:min(len(locations), MaxObjects)]
}
