package check

import (
	"fmt"

	"opgrade.dev/opgrade/internal/kube"
)

const (
	// oldestKubernetes is the minor version of the oldest Kubernetes that opgrade supports and is tested with.
	oldestKubernetes = 29
	// kubernetesSubject is the second part of the ID of a finding about the server's version.
	kubernetesSubject = "kubernetes"
)

// Unsupported warns if the server is older than opgrade supports or if its version is unknown, because the checks may
// then apply the wrong validation rules.
func Unsupported(server kube.Kubernetes) []Finding {
	f := Finding{ID: NewID(Unchecked, kubernetesSubject), Check: Unchecked, Severity: Warn}.About()
	switch {
	case server.Minor == 0:
		f.Message = "the cluster's Kubernetes version is unknown, so the checks apply the rules of the newest one"
		f.Fix = "make sure that `kubectl get --raw /version` gives the server's version"
	case server.OlderThan(oldestKubernetes):
		f.Message = fmt.Sprintf("the cluster runs Kubernetes %s, and opgrade supports 1.%d and later, "+
			"so the server may refuse what the checks let through", server.Version, oldestKubernetes)
		f.Fix = "upgrade the cluster, or try this upgrade on a copy of it first"
	default:
		return nil
	}
	return []Finding{f}
}
