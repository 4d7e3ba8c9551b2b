package upgrade

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// withoutUnserved returns the target without the objects of kinds that the cluster does not have, and with a block
// for each such kind. Accepting the block installs the rest. The revision does not record the objects that are left
// out, so a later apply creates them once their API exists.
func (t target) withoutUnserved() target {
	if t.request.CRDsOnly {
		return t
	}
	served, lacking := t.apis.After(t.release.Objects), check.MissingAPIs(t.release.Objects, t.apis)
	// The kinds of the release's own aggregated API are missing too, until its server runs.
	writtenEarlier := slices.DeleteFunc(slices.Clone(t.release.Objects), func(o *kube.Object) bool {
		return kube.TypeOf(o) == kube.APIService
	})
	missing := map[schema.GroupKind]bool{}
	for _, f := range check.MissingAPIs(writtenEarlier, t.apis) {
		// Objects may exist at another version or in an API that is down, and leaving them out would prune them.
		kind := f.Objects[0].GroupKind()
		if _, known := served.Kinds[kind]; known || slices.Contains(served.Down, kind.Group) {
			continue
		}
		f.Fix = "install what provides this API first, or accept this to install the release without these objects"
		if !slices.ContainsFunc(lacking, func(other check.Finding) bool { return other.ID == f.ID }) {
			f.Message = f.Objects[0].String() + " needs the release's own aggregated API, which is not running yet"
			f.Fix = "accept this to install the rest of the release, then apply it again"
		}
		if t.helm != nil { // Helm's record would list the objects, and Helm could then no longer upgrade the release.
			f.Final, f.Fix = true, "install what provides this API first, or turn these objects off in the chart's values"
		}
		missing[kind], t.unserved = true, append(slices.Clip(t.unserved), f)
	}
	t.release.Objects = slices.DeleteFunc(slices.Clone(t.release.Objects), func(o *kube.Object) bool {
		return missing[kube.IDOf(o).GroupKind()]
	})
	return t
}
