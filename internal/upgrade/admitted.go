package upgrade

import (
	"context"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// admitted reads the objects of a plan that has just been carried out, and returns what admission changed in them.
// With that on record, any other value that opgrade holds but did not ship shows that the cluster has another release.
//
// It returns nil, which stands for unknown, if it cannot tell. That is no reason to fail an upgrade that has succeeded.
func (u *Upgrader) admitted(ctx context.Context, p *Plan) []string {
	if p.request.CRDsOnly {
		return nil
	}
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return nil
	}
	state := history.State{Base: &p.records[len(p.records)-1]}
	in := plan.Input{Installation: p.Installation, APIs: apis, Past: state.Past(nil, state.Latest().Mirrors)}
	in.Past.Base, in.Past.Retained = new(in.Past.Base.Only(kube.IsNoCRD)), map[kube.ID]*kube.Object{}
	s, err := u.readLive(ctx, in)
	if err != nil {
		return nil
	}
	return plan.Admitted(s.addTo(in))
}
