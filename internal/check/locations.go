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

// addLocations completes the findings that name instances from files only by ID. A check that knows which of several
// files with the same ID it means sets the locations itself.
func addLocations(known kube.Locations, findings []Finding) {
	byID := map[kube.ID][]*kube.Object{}
	for o := range known {
		byID[kube.IDOf(o)] = append(byID[kube.IDOf(o)], o)
	}
	for i, f := range findings {
		if f.Locations == nil {
			var objects []*kube.Object
			for _, id := range f.Objects {
				objects = append(objects, byID[id]...)
			}
			findings[i].Locations = locate(known, objects)
		}
	}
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
