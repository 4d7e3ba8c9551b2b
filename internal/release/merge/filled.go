package merge

import (
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// autoscaled reports whether n is a replica count that an autoscaler sets.
func (m *merger) autoscaled(n node) bool {
	return n.path == "spec.replicas" && n.live.value != nil && !m.ScalingIsEdit &&
		(m.Autoscaled || m.owners.of(n.managed).scaledByController())
}

// filledIn reports whether the API server or a controller filled in the live value. Such a value is not an edit.
func (m *merger) filledIn(n node) bool {
	switch {
	case n.live.value == nil:
		return false
	case n.key == "caBundle", n.key == "deployment.kubernetes.io/revision",
		n.key == "deprecated.daemonset.template.generation":
		return true
	case n.name == "Secret.data[]":
		return (n.base.value == "" || shippedEmpty(m.Base)) && (n.next.value == nil || n.next.value == "")
	case n.base.value != nil && !n.blank(n.base):
		return false
	case n.allocated() && n.live.value != "None",
		n.name == "ServicePort.nodePort" && !m.owners.of(n.managed).edited(m.installer):
		return true
	case n.base.value != nil, n.path == "spec.replicas": // Scaling does not always record a manager.
		return false
	}
	// A default stays even after the field that it was derived from has changed, so it is checked against the base's
	// siblings. A value without any manager was added by the API server.
	holders := m.owners.of(n.managed)
	return n.base.parent != nil && n.isDefault(slot{n.live.value, n.base.parent}) || m.copiedByServer(n) ||
		m.owners.tracked() && len(holders) == 0 ||
		m.owners.exactly(n.managed).onlyControllers()
}

// shippedEmpty reports whether a Secret has no values, which means that something in the cluster is to fill it.
func shippedEmpty(secret *kube.Object) bool {
	for _, value := range kube.Map(secret.Object, "data") {
		if value != "" {
			return false
		}
	}
	return true
}

// allocated reports whether the cluster chooses the value when a manifest has none, as it does a Service's cluster IP.
func (p place) allocated() bool {
	switch p.name {
	case "ServiceSpec.clusterIP", "ServiceSpec.clusterIPs", "ServiceSpec.ipFamilies", "ServiceSpec.healthCheckNodePort",
		"PersistentVolumeClaimSpec.volumeName", "PersistentVolumeClaimSpec.storageClassName",
		"PersistentVolumeSpec.claimRef",
		"JobSpec.selector", "ServiceAccount.secrets[]", "ObjectMeta.finalizers[]", "ObjectMeta.ownerReferences[]":
		return true
	case "ObjectMeta.labels[]", "ObjectMeta.annotations[]":
		return isBookkeeping(p.key)
	}
	return false
}

// isBookkeeping reports whether Kubernetes or kubectl sets a label or annotation for its own use.
func isBookkeeping(key string) bool {
	switch key {
	case "kubernetes.io/metadata.name", "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
		"kubectl.kubernetes.io/restartedAt", "controller-uid", "job-name":
		return true
	}
	return strings.HasPrefix(key, "batch.kubernetes.io/")
}

// admitted reports whether admission control changed the value while opgrade wrote it, as a webhook that redirects
// images to a mirror does. opgrade is then still the field's only manager, which it would not be after anyone's edit.
func (m *merger) admitted(n node) bool {
	return m.Recorded && n.live.value != nil && n.name != argument && m.owners.of(n.managed).onlyOurs() &&
		!m.isKnownEdit(n)
}
