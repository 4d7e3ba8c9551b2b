package merge

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release"
)

// isDefault reports whether the server would fill in this very value if it were left out. Field managers
// cannot tell, because `kubectl create` owns the defaults along with what it sent.
func (s shape) isDefault(x slot) bool {
	if strings.HasPrefix(s.typeName(), "RollingUpdate") {
		strategy := release.Field[string](x.parent, "type")
		return (strategy == "" || strategy == "RollingUpdate") && s.blankFields(x)
	}
	if s.name == "HPAScalingRules.policies" {
		double := map[string]any{"type": "Percent", "value": int64(100), "periodSeconds": int64(15)}
		fourPods := map[string]any{"type": "Pods", "value": int64(4), "periodSeconds": int64(15)}
		return reflect.DeepEqual(x.value, []any{double}) || reflect.DeepEqual(x.value, []any{fourPods, double})
	}
	if fixed := s.defaultUnder(x.parent); fixed != nil && reflect.DeepEqual(fixed, x.value) {
		return true
	}
	return slices.ContainsFunc(s.schemas, func(schema map[string]any) bool {
		fixed := schema["default"]
		return fixed != nil && s.same(slot{value: fixed}, x)
	})
}

// defaultUnder returns the defaults that depend on other fields, and else the constant ones.
func (s shape) defaultUnder(parent map[string]any) any {
	switch s.name {
	case "Container.imagePullPolicy":
		return pullPolicyFor(release.Field[string](parent, "image"))
	case "ServicePort.targetPort":
		return parent["port"]
	case "Subject.apiGroup":
		if parent["kind"] != "ServiceAccount" {
			return "rbac.authorization.k8s.io"
		}
	case "CustomResourceDefinitionNames.singular":
		return strings.ToLower(release.Field[string](parent, "kind"))
	case "CustomResourceDefinitionNames.listKind":
		return release.Field[string](parent, "kind") + "List"
	case "NetworkPolicySpec.policyTypes":
		if len(release.Field[[]any](parent, "egress")) > 0 {
			return []any{"Ingress", "Egress"}
		}
		return []any{"Ingress"}
	case "NamespaceSpec.finalizers":
		return []any{"kubernetes"}
	case "HorizontalPodAutoscalerSpec.metrics":
		target := map[string]any{"type": "Utilization", "averageUtilization": int64(80)}
		return []any{map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", "target": target}}}
	}
	if number, ok := defaultNumber(s.name); ok {
		return number
	}
	return defaultWord(s.name)
}

// withLimitDefaults completes an item of a LimitRange, whose defaults follow from its bounds key by key.
func withLimitDefaults(item map[string]any) map[string]any {
	if item["type"] != "Container" {
		return item
	}
	over := func(layers ...map[string]any) map[string]any {
		all := map[string]any{}
		for _, layer := range layers {
			maps.Copy(all, layer)
		}
		return all
	}
	limits := over(release.Map(item, "max"), release.Map(item, "default"))
	return over(item, map[string]any{"default": limits, "defaultRequest": over(release.Map(item, "min"), limits, release.Map(item, "defaultRequest"))})
}

func pullPolicyFor(image string) string {
	tag, pinned := release.ImageTag(image), strings.Contains(image, "@")
	if tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

func defaultNumber(field string) (int64, bool) {
	switch field {
	case "RollingUpdateDaemonSet.maxSurge", "RollingUpdateStatefulSetStrategy.partition", "HPAScalingRules.stabilizationWindowSeconds":
		return 0, true
	case "DeploymentSpec.replicas", "StatefulSetSpec.replicas", "ReplicaSetSpec.replicas", "JobSpec.completions",
		"JobSpec.parallelism", "CronJobSpec.failedJobsHistoryLimit", "HorizontalPodAutoscalerSpec.minReplicas",
		"Probe.timeoutSeconds", "Probe.successThreshold",
		"RollingUpdateDaemonSet.maxUnavailable", "RollingUpdateStatefulSetStrategy.maxUnavailable":
		return 1, true
	case "Probe.failureThreshold", "CronJobSpec.successfulJobsHistoryLimit":
		return 3, true
	case "JobSpec.backoffLimit":
		return 6, true
	case "DeploymentSpec.revisionHistoryLimit", "DaemonSetSpec.revisionHistoryLimit", "StatefulSetSpec.revisionHistoryLimit",
		"Probe.periodSeconds", "MutatingWebhook.timeoutSeconds", "ValidatingWebhook.timeoutSeconds":
		return 10, true
	case "PodSpec.terminationGracePeriodSeconds":
		return 30, true
	case "SecretVolumeSource.defaultMode", "ConfigMapVolumeSource.defaultMode",
		"DownwardAPIVolumeSource.defaultMode", "ProjectedVolumeSource.defaultMode":
		return 0o644, true
	case "ServiceReference.port", "APIService.spec.service.port":
		return 443, true
	case "DeploymentSpec.progressDeadlineSeconds":
		return 600, true
	case "ServiceAccountTokenProjection.expirationSeconds":
		return 3600, true
	case "ClientIPConfig.timeoutSeconds":
		return 10800, true
	}
	return 0, false
}

//nolint:gocyclo // A table, not logic.
func defaultWord(field string) any {
	switch field {
	case "DeploymentStrategy.type", "DaemonSetUpdateStrategy.type", "StatefulSetUpdateStrategy.type":
		return "RollingUpdate"
	case "RollingUpdateDeployment.maxSurge", "RollingUpdateDeployment.maxUnavailable":
		return "25%"
	case "StatefulSetSpec.podManagementPolicy":
		return "OrderedReady"
	case "StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted", "StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled":
		return "Retain"
	case "HPAScalingRules.selectPolicy":
		return "Max"
	case "JobSpec.completionMode":
		return "NonIndexed"
	case "JobSpec.podReplacementPolicy":
		return "TerminatingOrFailed"
	case "JobSpec.suspend", "JobSpec.manualSelector", "CronJobSpec.suspend":
		return false
	case "CronJobSpec.concurrencyPolicy":
		return "Allow"
	case "PodSpec.restartPolicy":
		return "Always"
	case "PodSpec.dnsPolicy":
		return "ClusterFirst"
	case "PodSpec.schedulerName":
		return "default-scheduler"
	case "PodSpec.enableServiceLinks", "ServiceSpec.allocateLoadBalancerNodePorts":
		return true
	case "Container.terminationMessagePath":
		return "/dev/termination-log"
	case "Container.terminationMessagePolicy":
		return "File"
	case "ContainerPort.protocol", "ServicePort.protocol", "NetworkPolicyPort.protocol", "EndpointPort.protocol":
		return "TCP"
	case "HTTPGetAction.scheme":
		return "HTTP"
	case "HTTPGetAction.path":
		return "/"
	case "GRPCAction.service", "HostPathVolumeSource.type":
		return ""
	case "ResourceFieldSelector.divisor":
		return "0"
	case "ObjectFieldSelector.apiVersion", "PersistentVolumeClaim.apiVersion":
		return "v1"
	case "PersistentVolumeClaim.kind":
		return "PersistentVolumeClaim"
	case "PersistentVolumeClaimStatus.phase":
		return "Pending"
	case "PersistentVolumeClaimSpec.volumeMode", "PersistentVolumeSpec.volumeMode":
		return "Filesystem"
	case "ServiceSpec.type":
		return "ClusterIP"
	case "ServiceSpec.sessionAffinity", "CustomResourceConversion.strategy":
		return "None"
	case "ServiceSpec.internalTrafficPolicy", "ServiceSpec.externalTrafficPolicy":
		return "Cluster"
	case "ServiceSpec.ipFamilyPolicy":
		return "SingleStack"
	case "Secret.type":
		return "Opaque"
	case "RoleRef.apiGroup":
		return "rbac.authorization.k8s.io"
	case "MutatingWebhook.failurePolicy", "ValidatingWebhook.failurePolicy", "ValidatingAdmissionPolicySpec.failurePolicy":
		return "Fail"
	case "MutatingWebhook.matchPolicy", "ValidatingWebhook.matchPolicy", "MatchResources.matchPolicy":
		return "Equivalent"
	case "MutatingWebhook.reinvocationPolicy":
		return "Never"
	case "RuleWithOperations.scope", "NamedRuleWithOperations.scope":
		return "*"
	case "PriorityClass.preemptionPolicy":
		return "PreemptLowerPriority"
	case "StorageClass.reclaimPolicy":
		return "Delete"
	case "StorageClass.volumeBindingMode":
		return "Immediate"
	}
	return nil
}
