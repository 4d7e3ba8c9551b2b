package owner

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// DeclaresUnit reports whether an object tells Flux or Argo CD to deploy other objects.
func DeclaresUnit(id kube.ID) bool {
	return slices.Contains([]kube.Type{
		"HelmRelease.helm.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io",
		"Application.argoproj.io", "ApplicationSet.argoproj.io",
	}, id.Type())
}
