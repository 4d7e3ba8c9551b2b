package upgrade

import (
	"context"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Operator says what to read in order to tell whether an installation goes on working after a plan was applied.
type Operator struct {
	// Targets are the workloads and APIs that must stay ready. Jobs are left out, because they end.
	Targets []plan.Target
	// KindsBefore are the collections of instances, as the cluster served them when the plan was made.
	KindsBefore []kube.Address
	// KindsAfter are the collections of instances once the plan has been applied.
	KindsAfter []kube.Address
}

// Operator returns the parts of the release that show its health.
func (p *Plan) Operator() Operator {
	var operator Operator
	before := p.target.apis
	after := before.After(p.draft.After)
	for _, o := range p.draft.After {
		switch id := kube.IDOf(o); {
		case kube.IsCRD(o):
			kind := kube.DefinedKind(o)
			instances, version := kube.ID{Group: kind.Group, Kind: kind.Kind}, kube.StorageVersion(o)
			if at, served := before.Locate(instances, version); served {
				operator.KindsBefore = append(operator.KindsBefore, at)
			}
			if at, served := after.Locate(instances, version); served {
				operator.KindsAfter = append(operator.KindsAfter, at)
			}
		case health.IsAwaited(id.Type()) && id.Type() != kube.Job && health.Held(o) == "":
			if at, served := after.Locate(id, o.GroupVersionKind().Version); served {
				operator.Targets = append(operator.Targets, plan.Target{At: at, Health: health.Of})
			}
		}
	}
	if p.request.Await != nil {
		operator.Targets = append(operator.Targets, p.request.Await(p.draft.After)...)
	}
	return operator
}

// Log returns the revisions that the plan was made on.
func (p *Plan) Log() history.Log { return slices.Clone(p.log) }

// LastRevision returns the newest revision of a request's installation, whether opgrade or Helm keeps its history.
func (u *Upgrader) LastRevision(ctx context.Context, request Request) (history.Revision, error) {
	log, err := u.backend(request).log(ctx)
	return log.Last(), err
}
