package upgrade

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// observe fills in what the draft needs to know of the cluster.
func (u *Upgrader) observe(ctx context.Context, in *plan.Input) (err error) {
	objects := maps.Clone(in.Past.Retained)
	maps.Copy(objects, in.Past.Shipped())
	maps.Copy(objects, release.Index(in.Release.Objects))

	var addresses []release.Address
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
func surroundings(addresses []release.Address, objects map[release.ID]*release.Object) []release.Address {
	found := map[release.ID]release.Address{}
	for _, at := range addresses {
		if at.Namespace != "" {
			namespace := release.NamespaceAddress(at.Namespace)
			found[namespace.ID] = namespace
		}
		if !release.BuiltIn(at.Group) {
			crd := release.CRDAddress(at.Resource + "." + at.Group)
			found[crd.ID] = crd
		}
	}
	maps.DeleteFunc(found, func(id release.ID, _ release.Address) bool { return objects[id] != nil })
	return slices.Collect(maps.Values(found))
}

// autoscaled asks only about namespaces where something runs with other replicas than it was shipped with.
// Without the right to ask, the field's manager still tells.
func (u *Upgrader) autoscaled(ctx context.Context, live, shipped map[release.ID]*release.Object) (map[release.ID]bool, error) {
	replicas := func(o *release.Object) any { return release.Map(o.Object, "spec")["replicas"] }
	asked, scaled := map[string]bool{}, map[release.ID]bool{}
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
