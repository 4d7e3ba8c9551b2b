package merge

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// installs reports whether the manager is a known installing tool.
func (o fieldOwner) installs() bool {
	return o.Subresource == "" && owner.InstallerRank(o.Manager) >= 0 && !o.controls()
}

// installer guesses which manager installed the object. It prefers the earliest known tool. Failing that, it takes the
// earliest manager that is neither a person nor a controller and owns a field that the release sets. Only one manager
// is chosen, because an administrator's later `kubectl apply` also looks like an installation.
func (all fieldOwners) installer(shipped *kube.Object) string {
	if i := slices.IndexFunc(all, fieldOwner.ours); i >= 0 {
		// opgrade's entry has the time of its last apply, so by time an earlier edit would look like the installation.
		return all[i].Manager
	}
	candidates := all.where(func(o fieldOwner) bool { return o.Subresource == "" && owner.InstallerRank(o.Manager) >= 0 })
	if len(candidates) == 0 {
		candidates = all.where(func(o fieldOwner) bool { return o.mayInstall(shipped) })
	}
	if len(candidates) == 0 {
		return ""
	}
	return slices.MinFunc(candidates, func(a, b fieldOwner) int {
		rank := func(o fieldOwner) int { return owner.InstallerRank(o.Manager) }
		if a.Time == nil || b.Time == nil || a.Manager == "kubectl-create" || b.Manager == "kubectl-create" {
			return cmp.Compare(rank(a), rank(b))
		}
		return cmp.Or(a.Time.Compare(b.Time.Time), cmp.Compare(rank(a), rank(b)))
	}).Manager
}

// mayInstall reports whether a manager of unknown name may have installed the object.
func (o fieldOwner) mayInstall(shipped *kube.Object) bool {
	if o.mixed() || o.Subresource != "" || o.controls() || strings.HasPrefix(o.Manager, "kubectl") {
		return false
	}
	shares := false
	o.fields.Leaves().Iterate(func(path fieldpath.Path) { shares = shares || resolves(shipped.Object, path) })
	return shares
}

// LastApplied returns the base from the live object's last-applied annotation. It returns nil if the annotation is
// missing or was not written by the installation. It reads only Live, New and Definitions.
func LastApplied(in Input) *kube.Object {
	if kube.InstallationOf(in.Live) != "" {
		return nil // Adoption removes the annotation, so this one is from a restore or an edit.
	}
	base := &kube.Object{}
	if json.Unmarshal([]byte(in.Live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &base.Object) != nil {
		return nil
	}
	// Another kind or name means that a controller copied the annotation from another object. A UID means that someone
	// fetched the live object, edited it and applied it.
	if base.GetKind() != in.Live.GetKind() || base.GetName() != in.Live.GetName() || base.GetUID() != "" {
		return nil
	}
	base.SetNamespace(in.Live.GetNamespace())
	kube.Normalize(base)
	t, installer := kube.TypeOf(base), ownersOf(in).installer(in.New)
	switch {
	case t == kube.Secret && shippedEmpty(in.New):
		return nil
	case installer == "kubectl-client-side-apply":
		return base
	case t == kube.Secret || t == kube.ConfigMap: // People apply their own values over the installed ones.
		return nil
	}
	// If the installer owns values that the annotation lacks, the annotation is from someone's partial apply.
	edits := Merge(Input{Base: base, Live: in.Live, New: base, Definitions: in.Definitions}).Edits
	if slices.ContainsFunc(edits, func(e Edit) bool { return e.Base == nil && slices.Equal(e.Managers, []string{installer}) }) {
		return nil
	}
	return base
}
