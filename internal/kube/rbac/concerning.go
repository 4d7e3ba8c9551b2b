package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// Concerning returns others without the roles and bindings that cannot give a permission to any of Accounts(own). A
// cluster has thousands of them, and decoding them all is most of the work of NewPolicy.
func Concerning(own, others []*kube.Object) []*kube.Object {
	grantees := map[grantee]bool{}
	for _, account := range Accounts(own) {
		for _, to := range granteesOf(account) {
			grantees[to] = true
		}
	}
	kept := slices.DeleteFunc(slices.Clone(others), func(o *kube.Object) bool {
		t := kube.TypeOf(o)
		return (t == kube.RoleBinding || t == kube.ClusterRoleBinding) && !bindsAny(o, grantees)
	})
	all, bound := slices.Concat(own, kept), map[string]bool{}
	for _, o := range all {
		bound[kube.Field[string](o.Object, "roleRef", "name")] = true
	}
	aggregated := slices.ContainsFunc(all, func(o *kube.Object) bool {
		return bound[o.GetName()] && o.Object["aggregationRule"] != nil
	})
	return slices.DeleteFunc(kept, func(o *kube.Object) bool {
		t := kube.TypeOf(o)
		return (t == kube.Role || t == kube.ClusterRole && !aggregated) && !bound[o.GetName()]
	})
}

func bindsAny(binding *kube.Object, grantees map[grantee]bool) bool {
	return slices.ContainsFunc(kube.Maps(binding.Object, "subjects"), func(subject map[string]any) bool {
		to, ok := granteeOf(rbacv1.Subject{
			Kind: kube.Field[string](subject, "kind"), Name: kube.Field[string](subject, "name"),
			Namespace: kube.Field[string](subject, "namespace"),
		}, kube.IDOf(binding).Namespace)
		return ok && grantees[to]
	})
}
