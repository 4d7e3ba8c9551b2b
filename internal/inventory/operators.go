package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// family is a set of CRDs that belong to one operator.
type family struct {
	origin
	crds []*kube.Object
	// running are the workloads that are most likely the operator. It is empty if the operator was not found.
	running []*kube.Object
	// presumed is true if no role connects running to the CRDs, and they were only installed together.
	presumed bool
	version  string
}

// operators groups CRDs by API group and workload, and joins the groups that belong to the same operator.
func (t clues) operators(crds []*kube.Object) []*family {
	var operators []*family
	byOrigin := map[origin][]*family{}
	for _, f := range t.families(crds) {
		i := slices.IndexFunc(byOrigin[f.origin], f.belongsWith)
		if i < 0 {
			operators, byOrigin[f.origin] = append(operators, f), append(byOrigin[f.origin], f)
			continue
		}
		joined := byOrigin[f.origin][i]
		joined.crds, joined.version = append(joined.crds, f.crds...), cmp.Or(joined.version, f.version)
	}
	for _, f := range operators {
		slices.SortStableFunc(f.crds, byGroup)
	}
	slices.SortFunc(operators, func(a, b *family) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.installer, b.installer),
			cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.crds[0].GetName(), b.crds[0].GetName()))
	})
	return operators
}

func byGroup(a, b *kube.Object) int {
	return cmp.Compare(kube.DefinedKind(a).Group, kube.DefinedKind(b).Group)
}

// families divides CRDs into sets that share an API group, an installing tool and a workload. The sets that a role
// connects to a workload come first, so that the others can be joined to them.
func (t clues) families(crds []*kube.Object) []*family {
	type key struct {
		group string
		origin
	}
	var keys []key
	members := map[key][]*kube.Object{}
	for _, crd := range slices.SortedStableFunc(slices.Values(crds), byGroup) {
		k := key{kube.DefinedKind(crd).Group, t.originOf(crd)}
		if members[k] == nil {
			keys = append(keys, k)
		}
		members[k] = append(members[k], crd)
	}
	var connected, others []*family
	for _, k := range keys {
		for _, f := range t.byWorkload(members[k], k.origin) {
			t.settleOrigin(f)
			f.name, f.installer = cmp.Or(f.name, k.group), cmp.Or(f.installer, writerOf(f.crds[0]))
			if f.version = t.versionOf(f.crds, f.running); len(f.running) > 0 && !f.presumed {
				connected = append(connected, f)
			} else {
				others = append(others, f)
			}
		}
	}
	return append(connected, others...)
}

// settleOrigin makes a family's origin and workloads agree.
func (t clues) settleOrigin(f *family) {
	own := t.installed[f.origin]
	isOwn := func(w *kube.Object) bool { return slices.Contains(own, w) }
	switch {
	case len(own) == 0 && len(f.running) > 0 && !f.isOLM():
		// The CRDs are from a chart's crds/ folder, which Helm does not label, or from a release of their own.
		f.origin = cmp.Or(t.originOf(f.running[0]), f.origin)
	case slices.ContainsFunc(f.running, isOwn):
		f.running = slices.DeleteFunc(slices.Clone(f.running), func(w *kube.Object) bool { return !isOwn(w) })
	case len(own) > 0 && isPackaged(own[0], f.origin):
		// The operator has a role for all API groups, or the roles could not be read. Anything else only watches.
		f.running, f.presumed = own, true
	}
}

// isPackaged reports whether a workload's installation is usually a single operator. A Flux Kustomization or an Argo CD
// application often holds many.
func isPackaged(workload *kube.Object, from origin) bool {
	return from.isOLM() || from.installer == kube.Manager || owner.HelmRelease(workload) != ""
}

// byWorkload divides the CRDs of one API group, which several operators can share. A CRD belongs to the group's most
// likely operator, unless that operator may not watch the CRD and another workload from the same installation may.
func (t clues) byWorkload(crds []*kube.Object, from origin) []*family {
	likeliest := t.controllers(crds)
	if len(likeliest) == 0 && from.name == "" && writerOf(crds[0]) == owner.Helm {
		// The CRDs are from some chart's crds/ folder, so a chart's workload that watches a few of them will do.
		likeliest = t.best(crds, func(w *kube.Object, _ int) bool { return owner.HelmRelease(w) != "" })
	}
	var families []*family
	for _, crd := range crds {
		running, only := likeliest, []*kube.Object{crd}
		watches := func(w *kube.Object) bool { return granted(t.rules[kube.AccountOf(w)], only, "watch", "") > 0 }
		if from.name != "" && !slices.ContainsFunc(likeliest, watches) {
			isOwn := func(w *kube.Object, _ int) bool { return t.originOf(w) == from }
			if others := t.best(only, isOwn); len(others) > 0 {
				running = others
			}
		}
		i := slices.IndexFunc(families, func(f *family) bool { return slices.Equal(f.running, running) })
		if i < 0 {
			i, families = len(families), append(families, &family{origin: from, running: running})
		}
		families[i].crds = append(families[i].crds, crd)
	}
	return families
}

// belongsWith reports whether two sets of CRDs with one origin belong to the same operator. It is not enough that they
// were installed together, because one Flux Kustomization, Argo CD application or umbrella chart can hold many
// operators.
func (f *family) belongsWith(other *family) bool {
	switch {
	case f.isOLM(): // OLM installs each package under a name of its own.
		return true
	case len(f.running) > 0:
		return slices.ContainsFunc(f.running, func(w *kube.Object) bool { return slices.Contains(other.running, w) })
	case f.installer == owner.Helm || f.installer == kube.Manager:
		// Such an installation is usually one operator, although a rollback leaves CRDs of the newer version in it.
		return true
	}
	// With any other tool, joining the two sets could show CRDs with another operator's version.
	return f.version == other.version
}

// writerOf returns the tool behind an object's first field manager. It ignores the API server and subresources.
func writerOf(o *kube.Object) string {
	for _, entry := range o.GetManagedFields() {
		switch tool, _ := owner.ToolOf(entry.Manager); {
		case entry.Subresource != "" || entry.Manager == "kube-apiserver":
		case strings.HasPrefix(entry.Manager, "kubectl"):
			return owner.Kubectl
		case tool == owner.Helm:
			return owner.Helm
		default:
			return entry.Manager
		}
	}
	return ""
}

// versionOf returns an operator's version. It tries the CSV, then the workloads, and last a label or an
// annotation on the CRD such as operator.prometheus.io/version.
func (t clues) versionOf(crds, running []*kube.Object) string {
	if csv := t.owners[crds[0].GetName()]; csv != nil {
		return packageOf(csv).Version
	}
	if version := cmp.Or(runningVersion(running), kube.VersionOf(crds)); version != "" {
		return version
	}
	annotations := crds[0].GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if (strings.HasSuffix(key, "/version") || strings.HasSuffix(key, "/bundle-version")) &&
			!strings.HasPrefix(key, "controller-gen.") {
			return annotations[key]
		}
	}
	return ""
}
