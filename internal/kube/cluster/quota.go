package cluster

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
)

var quotaRefusal = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// QuotaExcess returns by how much a rejected request would have exceeded each resource of a ResourceQuota. It returns
// nil if err is not a quota error.
func QuotaExcess(err error) corev1.ResourceList {
	if !apierrors.IsForbidden(err) {
		return nil
	}
	match := quotaRefusal.FindStringSubmatch(err.Error())
	if match == nil {
		return nil
	}
	requested, used, limited := quantities(match[1]), quantities(match[2]), quantities(match[3])
	for name, excess := range requested {
		excess.Add(used[name])
		excess.Sub(limited[name])
		requested[name] = excess
	}
	return requested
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

// StillHeld reports whether a create was rejected over something that a recently deleted object may not have released
// yet: quota, a node port, an IP address, or being the default PriorityClass.
func StillHeld(err error) bool {
	return QuotaExcess(err) != nil || err != nil &&
		(strings.Contains(err.Error(), "is already allocated") ||
			strings.Contains(err.Error(), "already marked as default"))
}
