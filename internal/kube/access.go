package kube

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
)

// RoleOf returns the role that a binding refers to.
func RoleOf(binding *Object) ID {
	ref := Map(binding.Object, "roleRef")
	role := ID{Group: rbacv1.GroupName, Kind: Field[string](ref, "kind"), Name: Field[string](ref, "name")}
	if role.Type() == Role {
		role.Namespace = binding.GetNamespace()
	}
	return role
}

// AccountOf returns the service account that the pods of a Deployment, StatefulSet or DaemonSet run as.
func AccountOf(workload *Object) ID {
	name := Field[string](workload.Object, "spec", "template", "spec", "serviceAccountName")
	return ID{Kind: rbacv1.ServiceAccountKind, Namespace: workload.GetNamespace(), Name: cmp.Or(name, "default")}
}
