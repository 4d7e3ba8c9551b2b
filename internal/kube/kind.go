package kube

import "k8s.io/client-go/kubernetes/scheme"

// Type is an object's kind and API group, spelled as kubectl does: Deployment.apps.
type Type string

// The types that opgrade treats specially.
const (
	APIService            Type = "APIService.apiregistration.k8s.io"
	ClusterRole           Type = "ClusterRole.rbac.authorization.k8s.io"
	ClusterRoleBinding    Type = "ClusterRoleBinding.rbac.authorization.k8s.io"
	ConfigMap             Type = "ConfigMap"
	CRD                   Type = "CustomResourceDefinition.apiextensions.k8s.io"
	CronJob               Type = "CronJob.batch"
	CSV                   Type = "ClusterServiceVersion.operators.coreos.com"
	DaemonSet             Type = "DaemonSet.apps"
	Deployment            Type = "Deployment.apps"
	Job                   Type = "Job.batch"
	MutatingWebhooks      Type = "MutatingWebhookConfiguration.admissionregistration.k8s.io"
	Namespace             Type = "Namespace"
	PersistentVolume      Type = "PersistentVolume"
	PersistentVolumeClaim Type = "PersistentVolumeClaim"
	Pod                   Type = "Pod"
	ReplicaSet            Type = "ReplicaSet.apps"
	Role                  Type = "Role.rbac.authorization.k8s.io"
	RoleBinding           Type = "RoleBinding.rbac.authorization.k8s.io"
	Secret                Type = "Secret"
	Service               Type = "Service"
	ServiceAccount        Type = "ServiceAccount"
	StatefulSet           Type = "StatefulSet.apps"
	ValidatingWebhooks    Type = "ValidatingWebhookConfiguration.admissionregistration.k8s.io"
)

// Type returns the type of the object that id names.
func (id ID) Type() Type { return Type(id.GroupKind().String()) }

// TypeOf returns the type of o.
func TypeOf(o *Object) Type { return IDOf(o).Type() }

// IsCRD reports whether o is a CustomResourceDefinition.
func IsCRD(o *Object) bool { return TypeOf(o) == CRD }

// IsNoCRD is the opposite of IsCRD.
func IsNoCRD(o *Object) bool { return !IsCRD(o) }

// IsWorkload reports whether objects of this type run pods.
func (t Type) IsWorkload() bool {
	switch t {
	case Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob, Pod:
		return true
	}
	return false
}

// IsWebhooks reports whether the type is a mutating or validating webhook configuration.
func (t Type) IsWebhooks() bool { return t == MutatingWebhooks || t == ValidatingWebhooks }

// HoldsData reports whether deleting an object of this type also deletes users' data, such as a CRD's instances or a
// volume's contents.
func (t Type) HoldsData() bool {
	return t == CRD || t == Namespace || t == PersistentVolumeClaim || t == PersistentVolume
}

// BuiltIn reports whether an API group is part of Kubernetes itself, as opposed to being defined by CRDs.
func BuiltIn(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" ||
		group == "apiregistration.k8s.io"
}
