package upgrade

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// observe fills in what the draft needs to know of the cluster.
func (u *Upgrader) observe(ctx context.Context, in *plan.Input) (err error) {
	objects := maps.Clone(in.Past.Retained)
	maps.Copy(objects, in.Past.Shipped())
	maps.Copy(objects, kube.Index(in.Release.Objects))

	var addresses []kube.Address
	for id, o := range objects {
		if at, served := in.APIs.Locate(id, o.GroupVersionKind().Version); served {
			addresses = append(addresses, at)
		}
	}
	if in.Live, err = u.Cluster.GetAll(ctx, addresses); err != nil {
		return err
	}
	for _, at := range surroundings(addresses, objects) {
		live, err := u.Cluster.Get(ctx, at)
		if live != nil {
			in.Live[at.ID] = live
		} else if err != nil && !apierrors.IsForbidden(err) { // Someone confined to a namespace can do without.
			return err
		}
	}
	if in.Strays, err = u.strays(ctx, in, objects); err != nil {
		return err
	}
	in.Autoscaled, err = u.autoscaled(ctx, in.Live, objects)
	return err
}

// surroundings are the Namespaces and CRDs that the objects depend on and that are not among them.
func surroundings(addresses []kube.Address, objects map[kube.ID]*kube.Object) []kube.Address {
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

// autoscaled asks only about namespaces where something runs with other replicas than it was shipped with.
// Without the right to ask, the field's manager still tells.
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
