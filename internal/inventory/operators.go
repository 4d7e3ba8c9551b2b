package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// origin is the tool that installed a CRD, and the name and namespace under which the tool knows the installation.
type origin struct{ name, namespace, installer string }

// family is a set of CRDs that belong to one operator.
type family struct {
	origin
	crds []*kube.Object
	// running are the Deployments that are most likely the operator. It is empty if the operator was not found.
	running []*kube.Object
	version string
}

// operators groups CRDs by API group and Deployment, and joins the groups that belong to the same operator.
func (t clues) operators(crds []*kube.Object) []Operator {
	var joined []*family
	for _, f := range t.families(crds) {
		i := slices.IndexFunc(joined, f.belongsWith)
		if i < 0 {
			joined = append(joined, f)
			continue
		}
		joined[i].crds = append(joined[i].crds, f.crds...)
		joined[i].version = cmp.Or(joined[i].version, f.version)
	}
	operators := []Operator{}
	for _, f := range joined {
		operator := Operator{Name: f.name, Namespace: f.namespace, Installer: f.installer, Version: f.version}
		slices.SortStableFunc(f.crds, byGroup)
		for _, crd := range f.crds {
			definition := Definition{Name: crd.GetName(), OldStoredVersions: oldStoredVersions(crd)}
			operator.CRDs = append(operator.CRDs, definition)
		}
		operators = append(operators, operator)
	}
	slices.SortFunc(operators, func(a, b Operator) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Installer, b.Installer),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.CRDs[0].Name, b.CRDs[0].Name))
	})
	return operators
}

func byGroup(a, b *kube.Object) int {
	return cmp.Compare(kube.DefinedKind(a).Group, kube.DefinedKind(b).Group)
}

// families divides CRDs into sets that share an API group, an installing tool and a Deployment. The sets that have a
// Deployment come first, so that the sets without one can be joined to them.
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
	var withDeployment, without []*family
	for _, k := range keys {
		for _, f := range t.byDeployment(members[k], k.origin) {
			if f.name == "" && len(f.running) > 0 { // Helm does not label the CRDs in a chart's crds/ folder.
				f.origin = cmp.Or(t.originOf(f.running[0]), f.origin)
			}
			f.name, f.installer = cmp.Or(f.name, k.group), cmp.Or(f.installer, writerOf(f.crds[0]))
			if f.version = t.versionOf(f.crds, f.running); len(f.running) > 0 {
				withDeployment = append(withDeployment, f)
			} else {
				without = append(without, f)
			}
		}
	}
	return append(withDeployment, without...)
}

// byDeployment divides the CRDs of one API group, which several operators can share. A CRD belongs to the group's most
// likely operator, unless that operator may not watch the CRD and another Deployment from the same installation may.
func (t clues) byDeployment(crds []*kube.Object, from origin) []*family {
	var families []*family
	likeliest := t.controllers(crds)
	for _, crd := range crds {
		running, only := likeliest, []*kube.Object{crd}
		watches := func(d *kube.Object) bool { return granted(t.rules[kube.AccountOf(d)], only, "watch", "") > 0 }
		if from.name != "" && !slices.ContainsFunc(likeliest, watches) {
			foreign := func(d *kube.Object) bool { return t.originOf(d) != from }
			if others := slices.DeleteFunc(t.controllers(only), foreign); len(others) > 0 {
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

// belongsWith reports whether two sets of CRDs belong to the same operator. It is not enough that they were installed
// together, because one Flux Kustomization, Argo CD application or umbrella chart can hold many operators.
func (f *family) belongsWith(other *family) bool {
	switch {
	case f.origin != other.origin:
		return false
	case f.installer == owner.OLM || f.installer == owner.OLMv1: // OLM installs each package under a name of its own.
		return true
	case len(f.running) > 0:
		return slices.ContainsFunc(f.running, func(d *kube.Object) bool { return slices.Contains(other.running, d) })
	case f.version == "":
		// A Helm release or an opgrade installation is usually one operator. With any other tool, joining the two sets
		// could show CRDs with another operator's version.
		return other.version == "" || f.installer == owner.Helm || f.installer == kube.Manager
	}
	return f.version == other.version
}

// originOf returns the tool that installed an object. The result is zero if the object has no tool's labels or
// annotations.
func (t clues) originOf(o *kube.Object) origin {
	if csv := t.owners[o.GetName()]; csv != nil && kube.IsCRD(o) {
		return origin{name: packageOf(csv).Name, installer: owner.OLM}
	}
	if name := kube.InstallationOf(o); name != "" { // The installation's revisions are gone or elsewhere.
		return origin{name: name, installer: kube.Manager}
	}
	if other, owned := owner.Of(o, nil, nil); owned {
		return origin{name: other.Name, namespace: other.Namespace, installer: other.Tool}
	}
	return origin{}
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

// versionOf returns an operator's version. It tries the CSV, then the version labels and image tag, and last an
// annotation on the CRD such as operator.prometheus.io/version.
func (t clues) versionOf(crds, running []*kube.Object) string {
	if csv := t.owners[crds[0].GetName()]; csv != nil {
		return packageOf(csv).Version
	}
	if version := cmp.Or(kube.VersionOf(running), kube.VersionOf(crds)); version != "" {
		return version
	}
	annotations := crds[0].GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if (strings.HasSuffix(key, "/version") || strings.HasSuffix(key, "/bundle-version")) && !strings.HasPrefix(key, "controller-gen.") {
			return annotations[key]
		}
	}
	return ""
}

// oldStoredVersions returns the versions in a CRD's status.storedVersions other than its storage version.
func oldStoredVersions(crd *kube.Object) []string {
	var old []string
	for _, stored := range kube.Field[[]any](crd.Object, "status", "storedVersions") {
		if name, _ := stored.(string); name != kube.StorageVersion(crd) {
			old = append(old, name)
		}
	}
	return old
}
