package kube

import (
	"slices"
	"strings"
)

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

// keepMark is one way to tell a tool not to delete an object.
type keepMark struct {
	// key is an annotation's. Its value is a comma-separated list, of which one element must be value.
	key, value string
	// alsoLabel says that the tool reads a label with that key too.
	alsoLabel bool
}

func keepMarks() []keepMark {
	return []keepMark{
		{key: KeepAnnotation, value: "true"},
		{key: "helm.sh/resource-policy", value: "keep"},
		{key: "argocd.argoproj.io/sync-options", value: "Prune=false"},
		{key: "argocd.argoproj.io/sync-options", value: "Prune=confirm"},
		{key: "argocd.argoproj.io/sync-options", value: "Delete=false"},
		{key: "argocd.argoproj.io/sync-options", value: "Delete=confirm"},
		{key: "kustomize.toolkit.fluxcd.io/prune", value: "disabled", alsoLabel: true},
		{key: "kustomize.toolkit.fluxcd.io/reconcile", value: "disabled", alsoLabel: true},
		{key: "kustomize.toolkit.fluxcd.io/ssa", value: "Ignore", alsoLabel: true},
		{key: "kapp.k14s.io/delete-strategy", value: "orphan"},
	}
}

// MarkedToKeep reports whether someone asked opgrade or another tool not to delete o, or not without asking.
func MarkedToKeep(o *Object) bool {
	annotations, labels := o.GetAnnotations(), o.GetLabels()
	return slices.ContainsFunc(keepMarks(), func(mark keepMark) bool {
		matches := func(value string) bool { return strings.EqualFold(value, mark.value) }
		elements := strings.Fields(strings.ReplaceAll(annotations[mark.key], ",", " "))
		return slices.ContainsFunc(elements, matches) || mark.alsoLabel && matches(labels[mark.key])
	})
}
