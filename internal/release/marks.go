package release

import "strings"

const (
	// Manager is opgrade's field manager and user agent.
	Manager = "opgrade"
	// InstallationLabel names the installation that an object or a revision belongs to.
	InstallationLabel = "opgrade.dev/installation"
	// KeepAnnotation, set to "true", spares an object from pruning.
	KeepAnnotation = "opgrade.dev/keep"
	// CertificateAnnotation marks a Secret that opgrade signed, and the webhook configurations and CRDs
	// whose caBundle comes from it. Its value is the Secret's name.
	CertificateAnnotation = "opgrade.dev/certificate"
)

// InstallationOf returns the installation whose label o carries, or "".
func InstallationOf(o *Object) string {
	return Field[string](o.Object, "metadata", "labels", InstallationLabel)
}

// IsSigned reports whether o is a Secret whose certificate opgrade signed.
func IsSigned(o *Object) bool {
	return TypeOf(o) == Secret && o.GetAnnotations()[CertificateAnnotation] != ""
}

// MarkedToKeep reports whether someone asked opgrade, Helm, Argo CD or Flux never to delete o.
func MarkedToKeep(o *Object) bool {
	annotations := o.GetAnnotations()
	argo := annotations["argocd.argoproj.io/sync-options"]
	const flux = "kustomize.toolkit.fluxcd.io/prune"
	return strings.EqualFold(annotations[KeepAnnotation], "true") ||
		strings.EqualFold(strings.TrimSpace(annotations["helm.sh/resource-policy"]), "keep") ||
		strings.Contains(argo, "Prune=false") || strings.Contains(argo, "Delete=false") ||
		strings.EqualFold(annotations[flux], "disabled") || strings.EqualFold(o.GetLabels()[flux], "disabled")
}
