package check

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// crdUpgrade is the upgrade of one CRD from its present definition to the release's.
type crdUpgrade struct {
	in            Instances
	before, after *crd.Definition
	// direct is true if neither definition has a conversion webhook. A conversion then only changes apiVersion and
	// prunes fields, so opgrade can compute it.
	direct bool
	// routes has one entry for each version at which the instances are read. The preferred version comes first.
	routes   []route
	shipped  map[kube.ID]*kube.Object
	pruned   map[kube.ID]bool
	migrator Migrator
}

// route pairs a version of the old CRD, at which instances are read, with the versions of the new CRD to check them
// against.
type route struct {
	from    *crd.Version
	targets []target
}

// target is a version of the new CRD that instances may be stored in or written through, with how its schema differs
// from the corresponding version of the old CRD (the baseline).
type target struct {
	*crd.Version
	crd.Difference
	// notices are the deprecations and changed defaults that this version's field descriptions newly announce.
	notices []crd.Notice
	// narrowed is the schema reduced to the parts that changed. It validates faster, and suffices for an instance
	// that the upgrade does not rewrite.
	narrowed *crd.Version
	// baseline is the version of the old CRD to compare with. A value that the baseline already pruned or rejected is
	// not blamed on the upgrade.
	baseline *crd.Version
	// main is true for the version that the new operator can be expected to write through.
	main bool
	// stores is true if instances may be stored in this version. Its schema then prunes them whichever version
	// clients use.
	stores bool
	// validate says whether to validate instances against this version. It is false if the version is not served, or if
	// the instances are also read at another API version that shows more of their values, and validated from there.
	validate bool
	// rewritten is true if a storage migration may write every instance through this version on a server without
	// validation ratcheting. Such a write fails even on errors that the instance had under the old schema.
	rewritten bool
}

// newCRDUpgrade prepares the checks for one CRD. The instances will be read at the given versions, or, if there are
// none, at the versions that versionsToRead chooses.
func newCRDUpgrade(in Instances, before, after *crd.Definition, reads ...*crd.Version) *crdUpgrade {
	c := &crdUpgrade{
		in: in, before: before, after: after, direct: !before.Webhook && !after.Webhook,
		shipped: kube.Index(in.After), pruned: map[kube.ID]bool{}, migrator: in.Migrators[before.Kind],
	}
	for _, id := range in.Pruned {
		c.pruned[id] = true
	}
	if reads == nil {
		reads = c.versionsToRead()
	}
	for _, from := range reads {
		c.routes = append(c.routes, c.route(from, reads))
	}
	return c
}

// versionsToRead chooses the API versions at which to list the instances. Each list costs as much as the first, so a
// version is added only if it can show values that the preferred version does not.
func (c *crdUpgrade) versionsToRead() []*crd.Version {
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

// route works out which versions of the new CRD to check against, for instances that are read at the API version
// `from`. reads lists all the versions that are read.
func (c *crdUpgrade) route(from *crd.Version, reads []*crd.Version) route {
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
		t.Difference, t.notices = crd.Compare(t.baseline, to), crd.Notices(t.baseline, to)
		t.narrowed = to.Narrowed(t.Changes)
		if t.rewritten = t.main && !c.in.Kubernetes.Ratchets() && c.dropsVersion(); t.rewritten {
			t.narrowed = to
		}
		r.targets = append(r.targets, t)
	}
	return r
}

func (c *crdUpgrade) dropsVersion() bool {
	return slices.ContainsFunc(c.before.Versions, func(v *crd.Version) bool { return c.after.Version(v.Name) == nil })
}

// movesTo reports whether the upgrade itself moves instances from one version to another, by changing the storage
// version or by no longer serving the old one.
func (c *crdUpgrade) movesTo(from, to *crd.Version) bool {
	if to.Name == from.Name {
		return false
	}
	return to == c.after.Storage && to.Name != c.before.Storage.Name ||
		to == c.after.Preferred() && !c.after.Serves(from.Name)
}

// mustRead reports whether listing the instances at the route's API version could lead to any finding.
func (c *crdUpgrade) mustRead(r route) bool {
	if slices.ContainsFunc(r.targets, func(t target) bool { return t.Erases || t.Rejects || t.rewritten }) {
		return true
	}
	return r.from == c.routes[0].from && c.affectsAllInstances()
}

// affectsAllInstances reports whether the CRD changes in a way that concerns every instance, whatever values it has.
func (c *crdUpgrade) affectsAllInstances() bool {
	retired := slices.ContainsFunc(c.before.Versions, func(v *crd.Version) bool {
		return c.after.Version(v.Name) == nil || v.Served && !c.after.Serves(v.Name)
	})
	return retired || c.migrator != nil || c.redefined() != "" || c.unpredictableConversion() != ""
}

// withoutWebhook returns a version at which the instances may be readable although the conversion webhook has failed,
// or nil. There is one if the upgrade drops the present storage version and returns to a version that is still
// served. That lets a user back out of a release whose webhook never came up.
func (c *crdUpgrade) withoutWebhook(failure error) *crd.Version {
	back := c.after.Storage.Name
	// The server gives a failed conversion no reason or cause of its own, so only the message identifies it.
	failed := failure != nil && strings.Contains(failure.Error(), "conversion webhook for")
	if !failed || c.after.Version(c.before.Storage.Name) != nil || !c.before.Serves(back) {
		return nil
	}
	return c.before.Version(back)
}
