package owner

import (
	"maps"

	"opgrade.dev/opgrade/internal/kube"
)

// HelmManager is the field manager under which Helm writes.
const HelmManager = "helm"

const (
	helmName      = helmMarkPrefix + "release-name"
	helmNamespace = helmMarkPrefix + "release-namespace"
	fluxHelmName  = "helm.toolkit.fluxcd.io/name"
)

// HelmReleaseOf returns the Helm release whose annotations an object carries.
func HelmReleaseOf(object *kube.Object) (Owner, bool) {
	annotations := object.GetAnnotations()
	return Owner{Tool: Helm, Name: annotations[helmName], Namespace: annotations[helmNamespace]},
		annotations[helmName] != ""
}

// HasHelmMarks reports whether an object carries the annotations of o, which is a Helm release.
func (o Owner) HasHelmMarks(object *kube.Object) bool {
	release, found := HelmReleaseOf(object)
	return found && release.Name == o.Name && release.Namespace == o.Namespace
}

// WithHelmMarks returns an object with the label and the annotations by which Helm knows it as part of the release o.
// The result shares everything but its metadata with the argument.
func (o Owner) WithHelmMarks(object *kube.Object) *kube.Object {
	marked := kube.WithOwnMetadata(object)
	add := func(field string, marks map[string]any) {
		all := map[string]any{}
		maps.Copy(all, kube.Map(object.Object, "metadata", field))
		maps.Copy(all, marks)
		kube.Map(marked.Object, "metadata")[field] = all
	}
	add("labels", map[string]any{managedBy: Helm})
	add("annotations", map[string]any{helmName: o.Name, helmNamespace: o.Namespace})
	return marked
}

// HelmMarks returns the keys of the label and the annotations that WithHelmMarks sets.
func HelmMarks() []string { return []string{managedBy, helmName, helmNamespace} }

// HelmDriver returns the Flux HelmRelease or the OLM v1 ClusterExtension that installs an object through Helm.
func HelmDriver(live *kube.Object) (Owner, bool) {
	found, ok := Of(live, nil, nil)
	return found, ok && (found.Tool == OLMv1 || found.Tool == Flux && marksOf(live)[fluxHelmName] != "")
}
