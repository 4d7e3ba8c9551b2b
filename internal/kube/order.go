package kube

import "strings"

// Stage is a group of objects that can be written at once, after all earlier groups.
type Stage int

// The stages, in order.
const (
	StageDefinitions Stage = iota // Namespaces and CRDs
	StageConfig                   // accounts, roles, configuration, and other operators' resources
	StageAccess                   // bindings and Services
	StageWorkloads
	StageWebhooks // after their server, or they would refuse every write meanwhile
	StageInstances
)

// StageOf returns when o is written. ownKind says that the release itself defines o's kind.
func StageOf(o *Object, ownKind bool) Stage {
	switch t := TypeOf(o); {
	case t == Namespace || t == CRD:
		return StageDefinitions
	case t == RoleBinding || t == ClusterRoleBinding || t == Service:
		return StageAccess
	case t == Secret && Field[string](o.Object, "type") == "kubernetes.io/service-account-token":
		return StageAccess // A token without its account is deleted at once.
	case t.IsWorkload():
		return StageWorkloads
	case t == APIService || strings.HasSuffix(string(t), ".admissionregistration.k8s.io"):
		return StageWebhooks
	case ownKind:
		return StageInstances
	}
	return StageConfig
}
