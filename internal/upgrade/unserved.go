package upgrade

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// leaveOutUnserved takes the objects of kinds that the cluster does not have out of the target, with a block for each
// kind. Accepting such a block installs the rest. The revision does not record those objects, so a later apply
// creates them once their API is there.
func (p *planning) leaveOutUnserved(t *target) {
	if p.request.CRDsOnly {
		return
	}
	served, lacking := p.apis.After(t.Objects), check.MissingAPIs(t.Objects, p.apis)
	// The kinds of the release's own aggregated API are unknown too until its server runs.
	writtenEarlier := slices.DeleteFunc(slices.Clone(t.Objects), func(o *kube.Object) bool {
		return kube.TypeOf(o) == kube.APIService
	})
	missing := map[schema.GroupKind]bool{}
	for _, f := range check.MissingAPIs(writtenEarlier, p.apis) {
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
		missing[kind], t.unserved = true, append(t.unserved, f)
	}
	t.Objects = slices.DeleteFunc(slices.Clone(t.Objects), func(o *kube.Object) bool {
		return missing[kube.IDOf(o).GroupKind()]
	})
}
