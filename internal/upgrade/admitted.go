package upgrade

import (
	"context"
	"maps"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// admitted reads the objects of a plan that has just been applied, and returns fingerprints of the values that
// admission webhooks changed. A later plan can then tell those values from signs that the cluster holds another
// release. If the objects cannot be read, admitted returns nil for unknown, so that a successful upgrade does not
// fail over it.
func (u *Upgrader) admitted(ctx context.Context, p *Plan) []string {
	if p.request.CRDsOnly {
		return nil
	}
	planned := p.draft.Input()
	apis := planned.APIs.After(p.draft.After)
	state := history.State{Base: &p.records[len(p.records)-1]}
	in := plan.Input{Installation: p.Installation, APIs: apis, Past: state.Past(nil, state.Latest().Mirrors)}
	in.Past.Base, in.Past.Retained = new(in.Past.Base.Only(kube.IsNoCRD)), map[kube.ID]*kube.Object{}

	// The CRDs and Namespaces around the objects are known from the plan, so only the objects themselves are read.
	in.Live, in.Autoscaled = map[kube.ID]*kube.Object{}, planned.Autoscaled
	maps.Copy(in.Live, planned.Live)
	maps.Copy(in.Live, kube.Index(p.draft.After))
	shipped := in.Past.Shipped()
	for id := range shipped {
		delete(in.Live, id)
	}
	written, err := u.Cluster.GetAll(ctx, apis.LocateAll(shipped))
	if err != nil {
		return nil
	}
	maps.Copy(in.Live, written)
	return plan.Admitted(in)
}
