package plan

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// MayRecreate reports whether a dry run could still turn an update into a recreate, because the update changes a field
// that may be immutable and that immutableChanges does not know.
func (c *Change) MayRecreate() bool {
	if c.Action != Update || c.Object.Type().HoldsData() || !kube.BuiltIn(c.Object.Group) {
		return false
	}
	switch c.Object.Type() {
	case kube.Deployment, kube.DaemonSet, kube.ReplicaSet, kube.RoleBinding, kube.ClusterRoleBinding, kube.Secret,
		kube.ConfigMap, "PriorityClass.scheduling.k8s.io", "StorageClass.storage.k8s.io":
		return false // immutableChanges knows all their immutable fields.
	case kube.ServiceAccount, kube.Role, kube.ClusterRole, "CronJob.batch", "PodDisruptionBudget.policy",
		"HorizontalPodAutoscaler.autoscaling", "NetworkPolicy.networking.k8s.io", "Ingress.networking.k8s.io",
		"MutatingWebhookConfiguration.admissionregistration.k8s.io",
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		return false // These kinds have no immutable field.
	case kube.StatefulSet:
		return c.Result.Changes("spec.revisionHistoryLimit") // Only newer servers let it change.
	case kube.Service:
		sometimesImmutable := []string{"spec.clusterIPs", "spec.ipFamilies", "spec.loadBalancerClass", "spec.healthCheckNodePort"}
		return slices.ContainsFunc(sometimesImmutable, c.Result.Changes)
	}
	return slices.ContainsFunc(c.Result.Diffs, func(d merge.Diff) bool { return !strings.HasPrefix(d.Path, "metadata.") })
}
