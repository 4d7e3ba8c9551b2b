package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release"
)

// origin is who installed a CRD, and under which name.
type origin struct{ name, installer string }

// operators groups CRDs by API group, and those groups by the name that their installer gave them.
func (t traces) operators(crds []*release.Object) []Operator {
	type family struct {
		group string
		origin
	}
	families := map[family][]*release.Object{}
	for _, crd := range crds {
		key := family{release.DefinedKind(crd).Group, t.originOf(crd)}
		families[key] = append(families[key], crd)
	}
	found := map[origin]*Operator{}
	for _, key := range slices.SortedFunc(maps.Keys(families), func(a, b family) int { return cmp.Compare(a.group, b.group) }) {
		members := families[key]
		running := t.controllers(members)
		from := key.origin
		if from.name == "" && len(running) > 0 { // Helm marks nothing that it installs from crds/.
			from = cmp.Or(t.originOf(running[0]), from)
		}
		from = origin{cmp.Or(from.name, key.group), cmp.Or(from.installer, writerOf(members[0]))}
		if found[from] == nil {
			found[from] = &Operator{Name: from.name, Installer: from.installer}
		}
		operator := found[from]
		operator.Version = cmp.Or(operator.Version, t.versionOf(members, running))
		for _, crd := range members {
			operator.CRDs = append(operator.CRDs, Definition{Name: crd.GetName(), OldStoredVersions: oldStoredVersions(crd)})
		}
	}
	operators := []Operator{}
	for _, operator := range found {
		operators = append(operators, *operator)
	}
	slices.SortFunc(operators, func(a, b Operator) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Installer, b.Installer))
	})
	return operators
}

// originOf is zero for an object without any tool's marks.
func (t traces) originOf(o *release.Object) origin {
	if csv := t.owners[o.GetName()]; csv != nil && release.IsCRD(o) {
		return origin{packageOf(csv).Name, "OLM"}
	}
	if name := release.InstallationOf(o); name != "" { // It was uninstalled, or its revisions are elsewhere.
		return origin{name, release.Manager}
	}
	if owner, owned := check.OwnerOf(o, nil, nil); owned {
		return origin{owner.Name, owner.Tool}
	}
	return origin{}
}

// writerOf names the first field manager of an object's content.
func writerOf(o *release.Object) string {
	for _, entry := range o.GetManagedFields() {
		switch {
		case entry.Subresource != "" || entry.Manager == "kube-apiserver":
		case strings.HasPrefix(entry.Manager, "kubectl"):
			return "kubectl"
		case entry.Manager == "helm":
			return "Helm"
		default:
			return entry.Manager
		}
	}
	return ""
}

// versionOf goes by the words for any release, and failing those by an annotation such as operator.prometheus.io/version.
func (t traces) versionOf(crds, running []*release.Object) string {
	if csv := t.owners[crds[0].GetName()]; csv != nil {
		return packageOf(csv).Version
	}
	if version := cmp.Or(release.VersionOf(running), release.VersionOf(crds)); version != "" {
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

func oldStoredVersions(crd *release.Object) []string {
	var old []string
	for _, stored := range release.Field[[]any](crd.Object, "status", "storedVersions") {
		if name, _ := stored.(string); name != release.StorageVersion(crd) {
			old = append(old, name)
		}
	}
	return old
}
