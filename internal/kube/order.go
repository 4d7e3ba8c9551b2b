package kube

import "strings"

// Stage is a position in the order of writes. The objects of one stage can be written in parallel, once all earlier
// stages are done.
type Stage int

// The stages, in order.
const (
	// StageDefinitions holds Namespaces and CRDs.
	StageDefinitions Stage = iota
	// StageConfig holds service accounts, roles, configuration, and other operators' custom resources.
	StageConfig
	// StageAccess holds role bindings, Services and service account tokens.
	StageAccess
	// StageWorkloads holds the objects that run pods.
	StageWorkloads
	// StageWebhooks holds admission configuration and APIServices. These follow the workloads that serve them, because
	// a webhook without a running server would reject writes.
	StageWebhooks
	// StageInstances holds instances of the release's own CRDs.
	StageInstances
)

// StageOf returns the stage in which o is written. ownKind is true if a CRD of the same release defines o's kind.
func StageOf(o *Object, ownKind bool) Stage {
	switch t := TypeOf(o); {
	case t == Namespace || t == CRD:
		return StageDefinitions
	case t == RoleBinding || t == ClusterRoleBinding || t == Service:
		return StageAccess
	case t == Secret && Field[string](o.Object, "type") == "kubernetes.io/service-account-token":
		return StageAccess // Kubernetes deletes a token whose service account does not exist yet.
	case t.IsWorkload():
		return StageWorkloads
	case t == APIService || strings.HasSuffix(string(t), ".admissionregistration.k8s.io"):
		return StageWebhooks
	case ownKind:
		return StageInstances
	}
	return StageConfig
}
