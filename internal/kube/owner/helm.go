package owner

import "opgrade.dev/opgrade/internal/kube"

// HelmRelease returns the namespace and name of the Helm release that a live object belongs to, or "". That includes
// the releases of tools that install through Helm. The CRDs in a chart's crds/ folder belong to no release.
func HelmRelease(live *kube.Object) string {
	annotations := live.GetAnnotations()
	if annotations[helmMarkPrefix+"release-name"] == "" {
		return ""
	}
	return annotations[helmMarkPrefix+"release-namespace"] + "/" + annotations[helmMarkPrefix+"release-name"]
}

// HelmPrunes reports whether an object comes from a chart's templates, and Helm would delete it if the chart dropped
// it.
func HelmPrunes(o *kube.Object) bool {
	templated := HelmRelease(o) != "" || o.GetLabels()[managedBy] == Helm
	return templated && o.GetAnnotations()["helm.sh/resource-policy"] != "keep"
}
