package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
)

const defaultAccount = "default"

// access renders at most one ClusterRole for each service account, and one Role in each namespace, regardless of how
// the CSV groups its rules.
func (r *renderer) access() ([]*kube.Object, error) {
	local := rulesByAccount(r.csv.Spec.Install.Spec.Permissions)
	wide := rulesByAccount(r.csv.Spec.Install.Spec.ClusterPermissions)
	accounts := slices.AppendSeq(slices.Collect(maps.Keys(local)), maps.Keys(wide))
	var objects []*kube.Object
	for _, account := range slices.Compact(slices.Sorted(slices.Values(accounts))) {
		named := func(name string) []*kube.Object {
			return grant{namespace: r.Namespace, account: account, name: name}.roles(r.targets, local[account], wide[account])
		}
		plain := r.Namespace + "." + account
		longer := named(plain + "." + r.csv.operator())
		if account == defaultAccount { // Other operators in the namespace are likely to use it too.
			objects = append(objects, longer...)
			continue
		}
		roles, err := r.choose(named(plain), longer)
		if err != nil {
			return nil, err
		}
		objects = append(objects, newObject(kube.ServiceAccount, r.Namespace, account, map[string]any{}))
		objects = append(objects, roles...)
	}
	return objects, nil
}

func rulesByAccount(permissions []permission) map[string][]rbacv1.PolicyRule {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, p := range permissions {
		account := cmp.Or(p.ServiceAccountName, defaultAccount)
		rules[account] = append(rules[account], p.Rules...)
	}
	return rules
}

// promoted returns the cluster-wide rules that replace namespaced rules when the operator watches all namespaces. They
// add read access to namespaces.
func promoted(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	if len(rules) == 0 {
		return nil
	}
	return append(rules, rbacv1.PolicyRule{
		APIGroups: []string{""},
		Resources: []string{"namespaces"},
		Verbs:     []string{"get", "list", "watch"},
	})
}

// grant is a service account, and the name of its roles and bindings.
type grant struct{ namespace, account, name string }

// roles returns the roles and bindings for an account's namespaced and cluster-wide rules.
func (g grant) roles(targets []string, local, wide []rbacv1.PolicyRule) []*kube.Object {
	if len(targets) == 0 {
		return g.role("", slices.Concat(wide, promoted(local)))
	}
	objects := g.role("", wide)
	// The operator's own namespace is always included, for leader election.
	for _, watched := range slices.Compact(slices.Sorted(slices.Values(append([]string{g.namespace}, targets...)))) {
		objects = append(objects, g.role(watched, local)...)
	}
	return objects
}

// role returns a Role and its RoleBinding in namespace, or a ClusterRole and its ClusterRoleBinding if namespace is
// empty.
func (g grant) role(namespace string, rules []rbacv1.PolicyRule) []*kube.Object {
	if len(rules) == 0 {
		return nil
	}
	t := kube.Role
	if namespace == "" {
		t = kube.ClusterRole
	}
	var distinct []any
	seen := map[string]bool{}
	for _, rule := range rules {
		parts := [][]string{rule.Verbs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs}
		if key := fmt.Sprintf("%q", parts); !seen[key] {
			seen[key], distinct = true, append(distinct, fieldsOf(&rule))
		}
	}
	role := newObject(t, namespace, g.name, map[string]any{"rules": distinct})
	return []*kube.Object{role, g.binding(namespace, rbacv1.RoleRef{Kind: role.GetKind(), Name: g.name})}
}

// binding returns a RoleBinding of the account in namespace, or a ClusterRoleBinding if namespace is empty.
func (g grant) binding(namespace string, role rbacv1.RoleRef) *kube.Object {
	t := kube.RoleBinding
	if namespace == "" {
		t = kube.ClusterRoleBinding
	}
	role.APIGroup = rbacv1.GroupName
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: g.namespace, Name: g.account}
	return newObject(t, namespace, g.name,
		map[string]any{"roleRef": fieldsOf(&role), "subjects": []any{fieldsOf(&subject)}})
}
