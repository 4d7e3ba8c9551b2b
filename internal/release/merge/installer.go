package merge

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"opgrade.dev/opgrade/internal/kube"
)

// installers are the managers under which tools install, likeliest first. The names are matched
// exactly: kubectl-edit, kubectl-patch and their like are people.
func installers() []string {
	return []string{
		kube.Manager, "helm", "helm-controller", "argocd-controller", "argocd-application-controller", "kustomize-controller",
		"operator-sdk", "kubectl-create", "kubectl-client-side-apply", "kubectl", "kubectl-replace", "kapp", "catalog", "olm",
	}
}

func (o owner) installs() bool {
	return o.Subresource == "" && slices.Contains(installers(), o.Manager) && !o.controls()
}

// installer guesses which manager installed the object: the first that a tool goes by, else the first that is
// neither a person's nor a controller's and has set something that the release sets. Only one is chosen,
// because an administrator's later `kubectl apply` has the same name as an installer's.
func (all owners) installer(shipped *kube.Object) string {
	if slices.ContainsFunc(all, owner.ours) {
		return kube.Manager // Its entry has the time of its last apply, so an earlier edit would pass for the install.
	}
	candidates := all.where(func(o owner) bool { return o.Subresource == "" && slices.Contains(installers(), o.Manager) })
	if len(candidates) == 0 {
		candidates = all.where(func(o owner) bool { return o.mayInstall(shipped) })
	}
	if len(candidates) == 0 {
		return ""
	}
	return slices.MinFunc(candidates, func(a, b owner) int {
		rank := func(o owner) int { return slices.Index(installers(), o.Manager) }
		if a.Time == nil || b.Time == nil || a.Manager == "kubectl-create" || b.Manager == "kubectl-create" {
			return cmp.Compare(rank(a), rank(b))
		}
		return cmp.Or(a.Time.Compare(b.Time.Time), cmp.Compare(rank(a), rank(b)))
	}).Manager
}

func (o owner) mayInstall(shipped *kube.Object) bool {
	if o.mixed() || o.Subresource != "" || o.controls() || strings.HasPrefix(o.Manager, "kubectl") {
		return false
	}
	shares := false
	o.fields.Leaves().Iterate(func(path fieldpath.Path) { shares = shares || resolves(shipped.Object, path) })
	return shares
}

// LastApplied returns the base that the live object's last-applied annotation holds, or nil if that is
// missing or not the installer's. It reads Live, New and Definitions.
func LastApplied(in Input) *kube.Object {
	if kube.InstallationOf(in.Live) != "" {
		return nil // Adoption removes the annotation, so this one is from a restore or an edit.
	}
	base := &kube.Object{}
	if json.Unmarshal([]byte(in.Live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &base.Object) != nil {
		return nil
	}
	// Controllers copy annotations to the objects that they make, and only a live object, fetched and edited, has a UID.
	if base.GetKind() != in.Live.GetKind() || base.GetName() != in.Live.GetName() || base.GetUID() != "" {
		return nil
	}
	base.SetNamespace(in.Live.GetNamespace())
	kube.Normalize(base)
	t, installer := kube.TypeOf(base), ownersOf(in.Live).installer(in.New)
	switch {
	case t == kube.Secret && shippedEmpty(in.New):
		return nil
	case installer == "kubectl-client-side-apply":
		return base
	case t == kube.Secret || t == kube.ConfigMap: // People set their own values by applying over the installer's.
		return nil
	}
	// If the installer has values that the annotation lacks, someone applied a part of the object.
	edits := Merge(Input{Base: base, Live: in.Live, New: base, Definitions: in.Definitions}).Edits
	if slices.ContainsFunc(edits, func(e Edit) bool { return e.Base == nil && slices.Equal(e.Managers, []string{installer}) }) {
		return nil
	}
	return base
}
