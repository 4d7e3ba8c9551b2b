package check

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// change is the upgrade of one CRD.
type change struct {
	in            Instances
	before, after *crd.Definition
	// direct reports that versions differ only in name and schema, so that conversions can be worked out here.
	direct bool
	// routes are the versions at which instances are read, the preferred one first.
	routes   []route
	shipped  map[kube.ID]*kube.Object
	pruned   map[kube.ID]bool
	migrator Migrator
}

// route is what happens to the instances as they are read at one version.
type route struct {
	from    *crd.Version
	targets []target
}

// target is a version of the new CRD that those instances may pass through.
type target struct {
	*crd.Version
	crd.Difference
	// narrowed is enough to validate an instance that the upgrade does not rewrite.
	narrowed *crd.Version
	// baseline is the old schema that they met in its place. What that erased or refused is not the upgrade's doing.
	baseline *crd.Version
	// main reports the version that the new operator can be expected to write through.
	main bool
	// stores reports that instances may be stored in it, and so be pruned by it whichever version clients use.
	stores bool
	// validate is false where another route sees more of the instance.
	validate bool
	// rewritten reports that a storage migration may write every instance through this version, on a server without
	// ratcheting. Errors that the old schema found too then matter.
	rewritten bool
}

// newChange reads the instances at the given versions, or else at those that it chooses.
func newChange(in Instances, before, after *crd.Definition, reads ...*crd.Version) *change {
	c := &change{
		in: in, before: before, after: after, direct: !before.Webhook && !after.Webhook,
		shipped: kube.Index(in.After), pruned: map[kube.ID]bool{}, migrator: in.Migrators[before.Kind],
	}
	for _, id := range in.Pruned {
		c.pruned[id] = true
	}
	if reads == nil {
		reads = c.reads()
	}
	for _, from := range reads {
		c.routes = append(c.routes, c.route(from, reads))
	}
	return c
}

// reads chooses the versions to list at. Each list costs as much as the first, so one is added only
// if it can show something more.
func (c *change) reads() []*crd.Version {
	first := c.before.Preferred()
	if first == nil {
		return nil
	}
	reads := []*crd.Version{first}
	for _, v := range c.before.Versions {
		if v == first || !v.Served {
			continue
		}
		converted := c.before.Webhook
		hidden := (c.before.Stores(v.Name) || first != c.before.Storage) && (!c.direct || crd.Compare(v, first).Erases)
		if converted || hidden {
			reads = append(reads, v)
		}
	}
	return reads
}

func (c *change) route(from *crd.Version, reads []*crd.Version) route {
	r := route{from: from}
	for _, to := range c.after.Versions {
		own := to.Name == from.Name
		readToo := slices.Contains(reads, c.before.Version(to.Name))
		if !own && !c.direct {
			continue
		}
		t := target{
			Version:  to,
			baseline: from,
			main:     to == c.after.Preferred(),
			stores:   to == c.after.Storage || c.before.Stores(to.Name),
			validate: to.Served && (own || from == reads[0] && (!readToo || c.movesTo(from, to))),
		}
		if !to.Served && !t.stores {
			continue
		}
		if old := c.before.Version(to.Name); old != nil && !c.movesTo(from, to) {
			t.baseline = old
		}
		t.Difference = crd.Compare(t.baseline, to)
		t.narrowed = to.Narrowed(t.Changes)
		if t.rewritten = t.main && !c.in.Kubernetes.Ratchets() && c.dropsVersion(); t.rewritten {
			t.narrowed = to
		}
		r.targets = append(r.targets, t)
	}
	return r
}

func (c *change) dropsVersion() bool {
	return slices.ContainsFunc(c.before.Versions, func(v *crd.Version) bool { return c.after.Version(v.Name) == nil })
}

// movesTo reports whether the upgrade itself sends instances from one version to another.
func (c *change) movesTo(from, to *crd.Version) bool {
	if to.Name == from.Name {
		return false
	}
	return to == c.after.Storage && to.Name != c.before.Storage.Name || to == c.after.Preferred() && !c.after.Serves(from.Name)
}

// matters reports whether the instances must be read along this route.
func (c *change) matters(r route) bool {
	if slices.ContainsFunc(r.targets, func(t target) bool { return t.Erases || t.Rejects || t.rewritten }) {
		return true
	}
	return r.from == c.routes[0].from && c.concernsAll()
}

// concernsAll reports a change whose findings depend on which instances exist, whatever their values.
func (c *change) concernsAll() bool {
	retired := slices.ContainsFunc(c.before.Versions, func(v *crd.Version) bool {
		return c.after.Version(v.Name) == nil || v.Served && !c.after.Serves(v.Name)
	})
	return retired || c.migrator != nil || c.redefined() != "" || c.unknowable() != ""
}

// withoutWebhook returns the version at which the instances may still be read although the conversion webhook
// has failed, if the upgrade takes storage back there. That is the way out of a release whose webhook never came up.
func (c *change) withoutWebhook(failure error) *crd.Version {
	back := c.after.Storage.Name
	failed := failure != nil && strings.Contains(failure.Error(), "conversion webhook for") // Only the wording tells.
	if !failed || c.after.Version(c.before.Storage.Name) != nil || !c.before.Serves(back) {
		return nil
	}
	return c.before.Version(back)
}
