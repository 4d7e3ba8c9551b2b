package admission

import (
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"
)

var quotaRefusal = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// ExceededQuota holds the figures of a refusal by a ResourceQuota. They cover only the resources that were exceeded.
type ExceededQuota struct{ Requested, Used, Limited corev1.ResourceList }

// ParseExceededQuota reads the figures from the server's message, and returns false if it has none.
func ParseExceededQuota(message string) (ExceededQuota, bool) {
	match := quotaRefusal.FindStringSubmatch(message)
	if match == nil {
		return ExceededQuota{}, false
	}
	return ExceededQuota{quantities(match[1]), quantities(match[2]), quantities(match[3])}, true
}

// quantities parses a list such as "count/services=1,services.nodeports=2".
func quantities(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)], _ = resource.ParseQuantity(value) // The server printed it from a Quantity.
	}
	return list
}

// Usage returns how much of a quota's resource, such as limits.memory, a pod asks for. It returns false if the pod does
// not name the resource, in which case a LimitRange may supply a value.
func Usage(spec corev1.PodSpec, name corev1.ResourceName) (resource.Quantity, bool) {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	if limited, isLimit := strings.CutPrefix(string(name), "limits."); isLimit {
		amount, named := podresource.PodLimits(pod, podresource.PodResourcesOptions{})[corev1.ResourceName(limited)]
		return amount, named
	}
	// The server defaults a container's requests to its limits. It does so in a pod, but not in a template.
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i, c := range containers {
			containers[i].Resources.Requests = corev1.ResourceList{}
			maps.Copy(containers[i].Resources.Requests, c.Resources.Limits)
			maps.Copy(containers[i].Resources.Requests, c.Resources.Requests)
		}
	}
	requested := corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))
	amount, named := podresource.PodRequests(pod, podresource.PodResourcesOptions{})[requested]
	return amount, named
}

// CountsPriorityClass reports whether a quota applies to pods of a priority class, which is empty for none.
func CountsPriorityClass(quota corev1.ResourceQuotaSpec, class string) bool {
	if quota.ScopeSelector == nil {
		return true
	}
	const key = string(corev1.ResourceQuotaScopePriorityClass)
	var selector Selector
	for _, r := range quota.ScopeSelector.MatchExpressions {
		selector = append(selector, metav1.LabelSelectorRequirement{
			Key: string(r.ScopeName), Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values,
		})
	}
	return selector.allows(key, class, class != "")
}
