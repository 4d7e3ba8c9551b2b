package inventory

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/history"
)

// runningVersion returns the version of the operator among live workloads. The image's tag takes the place of the
// version label if it names another version, because changing an image leaves the label as it was.
func runningVersion(workloads []*kube.Object) string {
	version, tag := kube.VersionOf(workloads), kube.OperatorTag(workloads)
	labelled, labelErr := semver.ParseTolerant(version)
	tagged, tagErr := semver.Parse(strings.TrimPrefix(tag, "v"))
	if tagErr == nil && (labelErr != nil || tagged.FinalizeVersion() != labelled.FinalizeVersion()) {
		return tag
	}
	return version
}

// versionsOf describes the version of each workload.
func versionsOf(workloads []*kube.Object) []string {
	var lines []string
	for _, w := range workloads {
		if version := runningVersion([]*kube.Object{w}); version != "" {
			lines = append(lines, fmt.Sprintf("%s is at %s", kube.IDOf(w), version))
		}
	}
	return lines
}

// examineHealth sets the health of an operator from that of its workloads.
func (s *survey) examineHealth(ctx context.Context, o *subject) {
	switch {
	case len(o.running) == 0 && s.partial:
		o.Health = Unknown
	case len(o.running) == 0:
		o.Health = NotFound
	case isStopped(o.running):
		o.Health = Stopped
	default:
		o.Health = Healthy
	}
	for _, w := range o.workloads {
		o.reportHealth(kube.IDOf(w), s.client.Explain(ctx, w, health.Of(w)))
	}
}

func isStopped(workloads []*kube.Object) bool {
	return len(workloads) > 0 &&
		!slices.ContainsFunc(workloads, func(w *kube.Object) bool { return kube.WantedPods(w) > 0 })
}

// reportHealth makes the operator unhealthy if one of its objects is not ready.
func (o *subject) reportHealth(id kube.ID, state health.State) {
	if !state.Ready {
		o.Health = Unhealthy
		o.Risks = append(o.Risks, Risk{Kind: NotReady, Message: fmt.Sprintf("%s is not ready: %s", id, state.Reason)})
	}
}

// examineRollout corrects the version of an operator whose rollout is stuck. The workload then names the new image,
// while the pods that work still run the old one.
func (s *survey) examineRollout(ctx context.Context, o *subject) {
	wanted := kube.OperatorTag(o.running)
	for _, w := range o.running {
		if health.Of(w).Ready || wanted == "" || kube.OperatorTag([]*kube.Object{w}) != wanted {
			continue
		}
		pods, err := s.client.Pods(ctx, w)
		if err != nil {
			o.unchecked("which version the pods of %s run: %v", kube.IDOf(w), err)
		}
		if tag := olderTag(pods, kube.OperatorRepository(w), wanted); tag != "" {
			o.version = tag
			o.unfinished(history.Pending, fmt.Sprintf("%s asks for %s, and still runs %s", kube.IDOf(w), wanted, tag),
				"wait for the rollout, or fix the new pods")
			return
		}
	}
}

// olderTag returns another tag than the wanted one that a ready pod runs of an image, or "".
func olderTag(pods []corev1.Pod, repository, wanted string) string {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, isReady) {
			continue
		}
		for _, container := range pod.Spec.Containers {
			if tag := kube.ImageTag(container.Image); strings.HasPrefix(container.Image, repository+":") &&
				tag != wanted {
				return tag
			}
		}
	}
	return ""
}
