package cluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube/admission"
)

// QuotaExcess returns by how much a rejected request would have exceeded each resource of a ResourceQuota. It returns
// nil if err is not a quota error.
func QuotaExcess(err error) corev1.ResourceList {
	if !apierrors.IsForbidden(err) {
		return nil
	}
	quota, _ := admission.ParseExceededQuota(err.Error())
	for name, excess := range quota.Requested {
		excess.Add(quota.Used[name])
		excess.Sub(quota.Limited[name])
		quota.Requested[name] = excess
	}
	return quota.Requested
}

// StillHeld reports whether a create was rejected over something that a recently deleted object may not have released
// yet: quota, a node port, an IP address, or being the default PriorityClass.
func StillHeld(err error) bool {
	return QuotaExcess(err) != nil || err != nil &&
		(strings.Contains(err.Error(), "is already allocated") ||
			strings.Contains(err.Error(), "already marked as default"))
}
