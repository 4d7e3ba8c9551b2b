package gitops

import (
	"context"
	"encoding/json"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// Kinds is a selection of objects by their kinds.
type Kinds struct {
	// Deploys are the kinds of the objects.
	Deploys []kube.Type
	// Defines are the kinds that the CRDs among them define.
	Defines []kube.Type
}

// Add adds objects. A CRD counts only as the definition of its kind.
func (k *Kinds) Add(objects ...*kube.Object) {
	for _, o := range objects {
		if !kube.IsCRD(o) && !slices.Contains(k.Deploys, kube.TypeOf(o)) {
			k.Deploys = append(k.Deploys, kube.TypeOf(o))
		}
	}
	for kind := range kube.Definitions(objects) {
		k.Defines = append(k.Defines, kube.Type(kind.String()))
	}
}

func (k Kinds) overlaps(other Kinds) bool {
	return slices.ContainsFunc(k.Deploys, func(t kube.Type) bool { return slices.Contains(other.Deploys, t) }) ||
		slices.ContainsFunc(k.Defines, func(t kube.Type) bool { return slices.Contains(other.Defines, t) })
}

// MayHave is false if the unit is a chart that renders, and that has neither objects of the wanted kinds nor units. The
// cache remembers the kinds of each render, so a chart is not rendered again for this question until an input changes.
func (u *Unit) MayHave(ctx context.Context, wanted Kinds) bool {
	if u.Err != nil || u.kinds == nil {
		return true
	}
	kinds, known := u.kinds(ctx)
	return !known || kinds.overlaps(wanted)
}

// download returns the digest of an input that a unit fetches only when it is rendered, and that the unit's own digest
// therefore does not cover.
type download func(context.Context) (string, error)

func (d *draft) willDownloadChart(at chartAddress) {
	d.deferred = append(d.deferred, func(ctx context.Context) (string, error) {
		return d.downloads.chartDigest(ctx, at)
	})
}

// renderKey identifies everything that decides the unit's objects.
func (d *draft) renderKey(ctx context.Context) (string, error) {
	inputs := []string{d.environment, d.unit.Digest}
	for _, fetch := range d.deferred {
		digest, err := fetch(ctx)
		if err != nil {
			return "", err
		}
		inputs = append(inputs, digest)
	}
	return digestOf(inputs), nil
}

// kinds returns the kinds of the unit's objects. They count as unknown if the unit fails or declares others.
func (d *draft) kinds(ctx context.Context) (kinds Kinds, known bool) {
	key, err := d.renderKey(ctx)
	if err != nil {
		return kinds, false
	}
	if json.Unmarshal(d.downloads.cache.read(kindsFolder, key), &kinds) == nil {
		return kinds, true
	}
	c, err := d.produce(ctx)
	if err != nil || c.declaresUnits() {
		return Kinds{}, false
	}
	kinds = Kinds{}
	kinds.Add(c.all()...)
	d.downloads.cache.write(kindsFolder, key, toJSON(kinds))
	return kinds, true
}
