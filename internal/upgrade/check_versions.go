package upgrade

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// comparableVersions returns the versions of the running workloads and of the release, or nothing if it cannot tell
// both. Without a revision only the workloads show what is installed, so the release's version is read from the same
// place: a version label is never compared with an image tag, nor the operator with another of its workloads.
func comparableVersions(running, next source.Release) (from, to string) {
	live := kube.Index(running.Objects)
	for _, rename := range kube.Renames(running.Objects, next.Objects) {
		live[rename.To] = live[rename.From]
	}
	workloads := next.Only(func(o *kube.Object) bool { return kube.TypeOf(o).IsWorkload() })
	same := workloads.Only(func(o *kube.Object) bool { return live[kube.IDOf(o)] != nil }).Objects
	if kube.VersionOf(same) != kube.VersionOf(workloads.Objects) {
		return "", ""
	}
	labelled := func(o *kube.Object) bool { return o.GetLabels()[kube.VersionLabel] != "" }
	from, to = kube.OperatorTag(running.Objects), kube.OperatorTag(same)
	if slices.ContainsFunc(running.Objects, labelled) && slices.ContainsFunc(same, labelled) {
		from, to = running.Version, kube.VersionOf(same)
	}
	if from == "" || to == "" {
		return "", ""
	}
	return from, to
}
