package upgrade

import (
	"context"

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
