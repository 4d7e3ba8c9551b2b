package upgrade

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// snapshot is the result of the Observe stage. Its fields are documented in plan.Input.
type snapshot struct {
	live       map[kube.ID]*kube.Object
	strays     []kube.ID
	autoscaled map[kube.ID]bool
	others     []string
	accounts   plan.SharedAccounts
}

// addTo returns the input of a draft with the snapshot filled in.
func (s snapshot) addTo(in plan.Input) plan.Input {
	in.Live, in.Strays, in.Autoscaled, in.Others = s.live, s.strays, s.autoscaled, s.others
	in.Accounts = s.accounts
	return in
}

// observe is the Observe stage of planning. It reads the live objects that the target or its history names.
func (u *Upgrader) observe(ctx context.Context, t target) (snapshot, error) {
	s, err := u.readLive(ctx, t.input())
	if err != nil {
		return snapshot{}, err
	}
	unknownInstallation := false
	for _, live := range s.live {
		name := kube.InstallationOf(live)
		if name != "" && t.stateErr != nil {
			return snapshot{}, t.stateErr // opgrade has applied this object, so the plan cannot do without the revisions.
		}
		if name != "" && name != t.request.Installation && !slices.Contains(s.others, name) {
			unknownInstallation = true
		}
	}
	if unknownInstallation && t.helm == nil {
		// That installation may have started after the revisions were read, and its objects would seem to have no owner.
		// It records a revision before it writes any object, so a second listing includes it.
		logs, err := u.History.Logs(ctx)
		if err != nil {
			return snapshot{}, err
		}
		delete(logs, t.request.Installation)
		s.others, t.state.Others = slices.Sorted(maps.Keys(logs)), logs
	}
	s.accounts, err = u.sharedAccounts(ctx, t, s.live)
	return s, err
}

// readLive reads the objects of an input's release and past, and the Namespaces and CRDs that they depend on.
func (u *Upgrader) readLive(ctx context.Context, in plan.Input) (s snapshot, err error) {
	objects := maps.Clone(in.Past.Retained)
	maps.Copy(objects, in.Past.Shipped())
	maps.Copy(objects, kube.Index(in.Release.Objects))

	addresses := in.APIs.LocateAll(objects)
	s.others = in.Others
	if s.live, err = u.Cluster.GetAll(ctx, addresses); err != nil {
		return s, err
	}
	for _, at := range dependencies(addresses, objects) {
		live, err := u.Cluster.Get(ctx, at)
		if live != nil {
			s.live[at.ID] = live
		} else if err != nil && !apierrors.IsForbidden(err) { // A user who is limited to a namespace can plan without these.
			return s, err
		}
	}
	if s.strays, err = u.strays(ctx, in, objects); err != nil {
		return s, err
	}
	s.autoscaled, err = u.autoscaled(ctx, s.live, objects)
	return s, err
}

// dependencies returns the Namespaces and CRDs that the objects need and that are not among the objects themselves.
func dependencies(addresses []kube.Address, objects map[kube.ID]*kube.Object) []kube.Address {
	found := map[kube.ID]kube.Address{}
	for _, at := range addresses {
		if at.Namespace != "" {
			namespace := kube.NamespaceAddress(at.Namespace)
			found[namespace.ID] = namespace
		}
		if !kube.BuiltIn(at.Group) {
			crd := kube.CRDAddress(at.Resource + "." + at.Group)
			found[crd.ID] = crd
		}
	}
	maps.DeleteFunc(found, func(id kube.ID, _ kube.Address) bool { return objects[id] != nil })
	return slices.Collect(maps.Values(found))
}

// autoscaled returns the workloads that an autoscaler targets. It looks only in namespaces where a workload runs with
// other replicas than it was shipped with. If listing autoscalers is forbidden, the merge still recognises one by the
// manager of the replicas field.
func (u *Upgrader) autoscaled(ctx context.Context, live, shipped map[kube.ID]*kube.Object) (map[kube.ID]bool, error) {
	replicas := func(o *kube.Object) any { return kube.Map(o.Object, "spec")["replicas"] }
	asked, scaled := map[string]bool{}, map[kube.ID]bool{}
	for id, o := range live {
		if count, ok := replicas(o).(int64); !ok || shipped[id] == nil || replicas(shipped[id]) == count || asked[id.Namespace] {
			continue
		}
		asked[id.Namespace] = true
		targets, err := u.Cluster.Autoscaled(ctx, id.Namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, target := range targets {
			scaled[target] = true
		}
	}
	return scaled, nil
}
