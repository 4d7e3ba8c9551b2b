package merge

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
)

// An autoscaler's scaleUp and scaleDown rules share a Go type but have different defaults, so their shapes need names
// of their own.
const (
	scaleUp   = "HorizontalPodAutoscalerBehavior.scaleUp"
	scaleDown = "HorizontalPodAutoscalerBehavior.scaleDown"
)

// isDefault reports whether the API server would fill in exactly this value if the field were left out. Field managers
// cannot answer that, because `kubectl create` owns the defaults along with the fields that it sent.
func (s shape) isDefault(x slot) bool {
	if strings.HasPrefix(s.typeName(), "RollingUpdate") {
		strategy := kube.Field[string](x.parent, "type")
		return (strategy == "" || strategy == "RollingUpdate") && s.blankFields(x)
	}
	if fixed := s.defaultUnder(x.parent); fixed != nil && reflect.DeepEqual(fixed, x.value) {
		return true
	}
	return slices.ContainsFunc(s.schemas, func(schema map[string]any) bool {
		fixed := schema["default"]
		return fixed != nil && s.same(slot{value: fixed}, x)
	})
}

// defaultUnder returns the field's default, which may depend on the other fields of its parent. It returns nil if the
// field has no default.
func (s shape) defaultUnder(parent map[string]any) any {
	switch s.name {
	case "Container.imagePullPolicy":
		return pullPolicyFor(kube.Field[string](parent, "image"))
	case "ImageVolumeSource.pullPolicy":
		return pullPolicyFor(kube.Field[string](parent, "reference"))
	case "ServicePort.targetPort":
		return parent["port"]
	case "Subject.apiGroup":
		if parent["kind"] != "ServiceAccount" {
			return "rbac.authorization.k8s.io"
		}
	case "CustomResourceDefinitionNames.singular":
		return strings.ToLower(kube.Field[string](parent, "kind"))
	case "CustomResourceDefinitionNames.listKind":
		return kube.Field[string](parent, "kind") + "List"
	case "NetworkPolicySpec.policyTypes":
		if len(kube.Field[[]any](parent, "egress")) > 0 {
			return []any{"Ingress", "Egress"}
		}
		return []any{"Ingress"}
	case "Volume.emptyDir":
		if len(parent) == 1 { // The volume has a name and no source.
			return map[string]any{}
		}
	case "ServiceSpec.ipFamilyPolicy":
		if parent["clusterIP"] == "None" && len(kube.Map(parent, "selector")) == 0 {
			return "RequireDualStack"
		}
		return "SingleStack"
	case "JobSpec.backoffLimit", "JobSpec.completions", "JobSpec.podReplacementPolicy":
		return jobDefault(s.name, parent)
	}
	if number, ok := defaultNumber(s.name); ok {
		return number
	}
	if list := defaultList(s.name); list != nil {
		return list
	}
	return defaultWord(s.name)
}

func jobDefault(field string, spec map[string]any) any {
	switch field {
	case "JobSpec.backoffLimit":
		if spec["backoffLimitPerIndex"] != nil {
			return int64(math.MaxInt32)
		}
		return int64(6)
	case "JobSpec.podReplacementPolicy":
		if spec["podFailurePolicy"] != nil {
			return "Failed"
		}
		return "TerminatingOrFailed"
	}
	if kube.Field[int64](spec, "parallelism") > 1 {
		return nil // A parallel Job without completions is a work queue, and the server leaves it so.
	}
	return int64(1)
}

func defaultList(field string) []any {
	policy := func(kind string, value int64) any {
		return map[string]any{"type": kind, "value": value, "periodSeconds": int64(15)}
	}
	switch field {
	case "NamespaceSpec.finalizers":
		return []any{"kubernetes"}
	case "CSIDriverSpec.volumeLifecycleModes":
		return []any{"Persistent"}
	case "HorizontalPodAutoscalerSpec.metrics":
		target := map[string]any{"type": "Utilization", "averageUtilization": int64(80)}
		return []any{map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", "target": target}}}
	case scaleUp + ".policies":
		return []any{policy("Pods", 4), policy("Percent", 100)}
	case scaleDown + ".policies":
		return []any{policy("Percent", 100)}
	}
	return nil
}

// copiedByServer reports whether the API server copied the live value from another part of the base object, as it
// copies a Job's labels from the Job's pod template.
func (m *merger) copiedByServer(n node) bool {
	completed := withCopiedDefaults(m.Base)
	if completed == nil {
		return false
	}
	copies := diff(place{shape: shapeOf(m.Base, nil)}, slot{value: m.Base.Object}, slot{value: completed.Object})
	return slices.ContainsFunc(copies, func(d Diff) bool {
		return d.Path == n.path && n.same(n.live, slot{value: d.To})
	})
}

// withCopiedDefaults returns o with the values that the server copies from another part of the object,
// or nil for a kind that has none.
func withCopiedDefaults(o *kube.Object) *kube.Object {
	t := kube.TypeOf(o)
	if t != kube.Job && t != kube.Pod && t != "ReplicationController" {
		return nil
	}
	o = o.DeepCopy()
	spec := kube.Map(o.Object, "spec")
	if labels := kube.Map(spec, "template", "metadata", "labels"); labels != nil {
		if len(o.GetLabels()) == 0 {
			_ = unstructured.SetNestedMap(o.Object, labels, "metadata", "labels") // Every object has a metadata map.
		}
		if t != kube.Job && len(kube.Map(spec, "selector")) == 0 {
			spec["selector"] = labels
		}
	}
	for _, container := range slices.Concat(kube.Maps(spec, "containers"), kube.Maps(spec, "initContainers")) {
		if resources := kube.Map(container, "resources"); resources["limits"] != nil {
			resources["requests"] = overlay(kube.Map(resources, "limits"), kube.Map(resources, "requests"))
		}
		for _, port := range kube.Maps(container, "ports") {
			if spec["hostNetwork"] == true && port["hostPort"] == nil {
				port["hostPort"] = port["containerPort"]
			}
		}
	}
	return o
}

// overlay returns a new map in which each layer's values replace those of the layers before it.
func overlay(layers ...map[string]any) map[string]any {
	all := map[string]any{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// withLimitDefaults returns an item of a LimitRange with its defaults filled in. The API server derives the default
// for each resource from that resource's other limits.
func withLimitDefaults(item map[string]any) map[string]any {
	if item["type"] != "Container" {
		return item
	}
	limits := overlay(kube.Map(item, "max"), kube.Map(item, "default"))
	requests := overlay(kube.Map(item, "min"), limits, kube.Map(item, "defaultRequest"))
	return overlay(item, map[string]any{"default": limits, "defaultRequest": requests})
}

func pullPolicyFor(image string) string {
	tag, pinned := kube.ImageTag(image), strings.Contains(image, "@")
	if tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

func defaultNumber(field string) (int64, bool) {
	switch field {
	case "RollingUpdateDaemonSet.maxSurge", "RollingUpdateStatefulSetStrategy.partition",
		scaleUp + ".stabilizationWindowSeconds", "LimitedPriorityLevelConfiguration.lendablePercent",
		"ExemptPriorityLevelConfiguration.lendablePercent", "ExemptPriorityLevelConfiguration.nominalConcurrencyShares":
		return 0, true
	case "DeploymentSpec.replicas", "StatefulSetSpec.replicas", "ReplicaSetSpec.replicas",
		"ReplicationControllerSpec.replicas", "ExactDeviceRequest.count", "DeviceSubRequest.count",
		"JobSpec.parallelism", "CronJobSpec.failedJobsHistoryLimit", "HorizontalPodAutoscalerSpec.minReplicas",
		"Probe.timeoutSeconds", "Probe.successThreshold",
		"RollingUpdateDaemonSet.maxUnavailable", "RollingUpdateStatefulSetStrategy.maxUnavailable":
		return 1, true
	case "Probe.failureThreshold", "CronJobSpec.successfulJobsHistoryLimit":
		return 3, true
	case "QueuingConfiguration.handSize":
		return 8, true
	case "DeploymentSpec.revisionHistoryLimit", "DaemonSetSpec.revisionHistoryLimit",
		"StatefulSetSpec.revisionHistoryLimit",
		"Probe.periodSeconds", "MutatingWebhook.timeoutSeconds", "ValidatingWebhook.timeoutSeconds":
		return 10, true
	case "PodSpec.terminationGracePeriodSeconds", "LimitedPriorityLevelConfiguration.nominalConcurrencyShares":
		return 30, true
	case "QueuingConfiguration.queueLengthLimit":
		return 50, true
	case "QueuingConfiguration.queues":
		return 64, true
	case "HorizontalPodAutoscalerSpec.targetCPUUtilizationPercentage":
		return 80, true
	case "SecretVolumeSource.defaultMode", "ConfigMapVolumeSource.defaultMode",
		"DownwardAPIVolumeSource.defaultMode", "ProjectedVolumeSource.defaultMode":
		return 0o644, true
	case "ServiceReference.port", "APIService.spec.service.port":
		return 443, true
	case "DeploymentSpec.progressDeadlineSeconds":
		return 600, true
	case "FlowSchemaSpec.matchingPrecedence":
		return 1000, true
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
	case "StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted",
		"StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled",
		"PersistentVolumeSpec.persistentVolumeReclaimPolicy":
		return "Retain"
	case scaleUp + ".selectPolicy", scaleDown + ".selectPolicy":
		return "Max"
	case "JobSpec.completionMode":
		return "NonIndexed"
	case "PodFailurePolicyOnPodConditionsPattern.status":
		return "True"
	case "JobSpec.suspend", "JobSpec.manualSelector", "CronJobSpec.suspend", "AzureDiskVolumeSource.readOnly",
		"CSIDriverSpec.podInfoOnMount", "CSIDriverSpec.storageCapacity", "CSIDriverSpec.requiresRepublish",
		"CSIDriverSpec.seLinuxMount", "CSIDriverSpec.preventPodSchedulingIfMissing":
		return false
	case "CronJobSpec.concurrencyPolicy":
		return "Allow"
	case "PodSpec.restartPolicy":
		return "Always"
	case "PodSpec.dnsPolicy":
		return "ClusterFirst"
	case "PodSpec.schedulerName":
		return "default-scheduler"
	case "PodSpec.enableServiceLinks", "ServiceSpec.allocateLoadBalancerNodePorts", "CSIDriverSpec.attachRequired":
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
	case "GRPCAction.service", "HostPathVolumeSource.type", "EndpointPort.name":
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
	case "ServiceSpec.internalTrafficPolicy", "ServiceSpec.externalTrafficPolicy",
		"IngressClassParametersReference.scope":
		return "Cluster"
	case "Secret.type":
		return "Opaque"
	case "RoleRef.apiGroup":
		return "rbac.authorization.k8s.io"
	case "MutatingWebhook.failurePolicy", "ValidatingWebhook.failurePolicy",
		"ValidatingAdmissionPolicySpec.failurePolicy",
		"MutatingAdmissionPolicySpec.failurePolicy":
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
	case "CSIDriverSpec.fsGroupPolicy":
		return "ReadWriteOnceWithFSType"
	case "ExactDeviceRequest.allocationMode", "DeviceSubRequest.allocationMode":
		return "ExactCount"
	case "DeviceToleration.operator":
		return "Equal"
	case "RBDVolumeSource.pool", "RBDPersistentVolumeSource.pool":
		return "rbd"
	case "RBDVolumeSource.user", "RBDPersistentVolumeSource.user":
		return "admin"
	case "RBDVolumeSource.keyring", "RBDPersistentVolumeSource.keyring":
		return "/etc/ceph/keyring"
	case "ISCSIVolumeSource.iscsiInterface", "ISCSIPersistentVolumeSource.iscsiInterface":
		return "default"
	case "AzureDiskVolumeSource.cachingMode":
		return "ReadWrite"
	case "AzureDiskVolumeSource.fsType":
		return "ext4"
	case "AzureDiskVolumeSource.kind":
		return "Shared"
	case "ScaleIOVolumeSource.storageMode", "ScaleIOPersistentVolumeSource.storageMode":
		return "ThinProvisioned"
	case "ScaleIOVolumeSource.fsType", "ScaleIOPersistentVolumeSource.fsType":
		return "xfs"
	}
	return nil
}
