package upgrade

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/kube/rbac"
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
	versions := reconciledKinds(p.draft.After, after)
	for _, instances := range slices.SortedFunc(maps.Keys(versions), kube.ID.Compare) {
		if at, served := before.Locate(instances, versions[instances]); served {
			operator.KindsBefore = append(operator.KindsBefore, at)
		}
		if at, served := after.Locate(instances, versions[instances]); served {
			operator.KindsAfter = append(operator.KindsAfter, at)
		}
	}
	for _, o := range p.draft.After {
		if id := kube.IDOf(o); health.IsAwaited(id.Type()) && id.Type() != kube.Job && health.Held(o) == "" {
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

// reconciledKinds returns the kinds of a release's instances, each with its storage version if the release has its CRD.
// The CRDs may be in a release of their own, so a kind also counts if the release's roles name its API group, and let
// the operator watch it and write its status.
func reconciledKinds(objects []*kube.Object, apis kube.APIs) map[kube.ID]string {
	versions := map[kube.ID]string{}
	if policy, err := rbac.NewPolicy(objects); err == nil { // The API server refuses a role that does not parse.
		grants := policy.GrantsOfAny(rbac.RunningAs(objects))
		for kind, api := range apis.Kinds {
			resource := schema.GroupResource{Group: kind.Group, Resource: api.Resource}
			status := schema.GroupResource{Group: kind.Group, Resource: api.Resource + "/status"}
			if !kube.BuiltIn(kind.Group) && grants.ByGroup("watch", resource) &&
				(grants.ByGroup("update", status) || grants.ByGroup("patch", status)) {
				versions[kube.ID{Group: kind.Group, Kind: kind.Kind}] = ""
			}
		}
	}
	for kind, crd := range kube.Definitions(objects) {
		versions[kube.ID{Group: kind.Group, Kind: kind.Kind}] = kube.StorageVersion(crd)
	}
	return versions
}

// Log returns the revisions that the plan was made on.
func (p *Plan) Log() history.Log { return slices.Clone(p.log) }

// LastRevision returns the newest revision of a request's installation, whether opgrade or Helm keeps its history.
func (u *Upgrader) LastRevision(ctx context.Context, request Request) (history.Revision, error) {
	log, err := u.backend(request).log(ctx)
	return log.Last(), err
}
