package merge

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// fieldOwner is one entry of managedFields.
type fieldOwner struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
	// helms is set on each of Helm's entries if the object is written for Helm.
	helms bool
	// foldsIn is set if such an entry is not the one of Helm's server-side apply, which would conflict with it.
	foldsIn bool
}

// fieldOwners are the entries of one object's managedFields.
type fieldOwners []fieldOwner

func ownersOf(in Input) fieldOwners {
	var all fieldOwners
	for _, entry := range in.Live.GetManagedFields() {
		o := fieldOwner{ManagedFieldsEntry: entry, fields: &fieldpath.Set{}}
		if entry.FieldsV1 != nil {
			// The server stores only what it can parse.
			_ = o.fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes()))
		}
		if tool, _ := owner.ToolOf(o.Manager); in.ForHelm && tool == owner.Helm && o.Subresource == "" {
			o.foldsIn = o.Manager != owner.HelmManager || o.Operation != metav1.ManagedFieldsOperationApply
			o.helms, o.Manager = true, owner.HelmManager
		}
		all = append(all, o)
	}
	return all
}

// ours reports whether this is the entry of opgrade's server-side apply, or counts as part of it.
func (o fieldOwner) ours() bool {
	return o.helms ||
		o.Manager == kube.Manager && o.Operation == metav1.ManagedFieldsOperationApply && o.Subresource == ""
}

// mixed reports whether the API server has put the fields of several managers under this name.
func (o fieldOwner) mixed() bool {
	return o.Manager == "before-first-apply" || o.Manager == "ancient-changes"
}

// controls reports whether the manager is a controller that annotates and completes objects that others created.
func (o fieldOwner) controls() bool {
	switch o.Manager {
	case "kube-controller-manager", "kube-apiserver", "kube-scheduler", "olm", "catalog", "cainjector",
		"cert-manager-cainjector", "service-ca-operator", "openshift-controller-manager", "cluster-policy-controller":
		return true
	}
	return strings.HasPrefix(o.Manager, "openshift.io/")
}

// tracked reports whether the object has field managers. The API server records none for an object that was created
// without any fields, nor for later updates of that object.
func (all fieldOwners) tracked() bool {
	return slices.ContainsFunc(all, func(o fieldOwner) bool { return o.Subresource == "" })
}

func (all fieldOwners) where(match func(fieldOwner) bool) fieldOwners {
	return slices.DeleteFunc(slices.Clone(all), func(o fieldOwner) bool { return !match(o) })
}

// exactly returns the owners of the value at path, or of any part of that value.
func (all fieldOwners) exactly(path fieldpath.Path) fieldOwners {
	return all.where(func(o fieldOwner) bool { return o.fields.Has(path) || !below(o.fields, path).Empty() })
}

// of returns the owners of the value at path. Inside an atomic value, it returns the owners of that whole value.
func (all fieldOwners) of(path fieldpath.Path) fieldOwners {
	if atomic := all.atomicAncestor(path); atomic != nil {
		path = atomic
	}
	return all.exactly(path)
}

// atomicAncestor returns the path of the value above path that is owned as a whole, or nil if there is none.
func (all fieldOwners) atomicAncestor(path fieldpath.Path) fieldpath.Path {
	for n := len(path); n > 0; n-- {
		if len(all.exactly(path[:n])) == 0 {
			continue
		}
		if n < len(path) && all.isAtomic(path[:n]) {
			return path[:n]
		}
		break
	}
	return nil
}

// isAtomic reports whether the value at path can be owned only as a whole, because no manager owns a part of it.
func (all fieldOwners) isAtomic(path fieldpath.Path) bool {
	return !slices.ContainsFunc(all, func(o fieldOwner) bool { return !below(o.fields, path).Empty() })
}

// below returns the members of set that lie below path, relative to path.
func below(set *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, step := range path {
		set = set.WithPrefix(step)
	}
	return set
}

func (all fieldOwners) heldByOthers(path fieldpath.Path) bool {
	return slices.ContainsFunc(all, func(o fieldOwner) bool { return !o.ours() && o.fields.Has(path) })
}

func (all fieldOwners) onlyOurs() bool {
	return len(all) > 0 && len(all.where(fieldOwner.ours)) == len(all)
}

func (all fieldOwners) onlyControllers() bool {
	return len(all) > 0 && len(all.where(fieldOwner.controls)) == len(all)
}

// edited reports whether the owners include anyone but the installer.
func (all fieldOwners) edited(installer string) bool {
	return slices.ContainsFunc(all, func(o fieldOwner) bool { return o.Manager != installer || o.Subresource != "" })
}

func (all fieldOwners) scaledByController() bool {
	return slices.ContainsFunc(all, func(o fieldOwner) bool {
		autoscaler := strings.Contains(o.Manager, "autoscaler") || strings.HasPrefix(o.Manager, "keda")
		return o.Subresource == "scale" && (o.controls() || autoscaler)
	})
}

// names returns the sorted names of the managers to show to the user, which leaves out opgrade's own.
func (all fieldOwners) names() []string {
	var names []string
	for _, o := range all.where(func(o fieldOwner) bool { return o.Manager != kube.Manager && !o.helms && !o.mixed() }) {
		names = append(names, o.Manager)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
