package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

const defaultAccount = "default"

// access renders at most one ClusterRole for each service account, and one Role in each namespace, regardless of how
// the CSV groups its rules.
func access(c *csv, namespace string, targets []string) []*kube.Object {
	local := rulesByAccount(c.Spec.Install.Spec.Permissions)
	wide := rulesByAccount(c.Spec.Install.Spec.ClusterPermissions)
	accounts := slices.AppendSeq(slices.Collect(maps.Keys(local)), maps.Keys(wide))
	// The operator's own namespace is always included, for leader election.
	namespaces := slices.Compact(slices.Sorted(slices.Values(append([]string{namespace}, targets...))))
	var objects []*kube.Object
	for _, account := range slices.Compact(slices.Sorted(slices.Values(accounts))) {
		g := grant{namespace: namespace, account: account, name: namespace + "." + account}
		if account == defaultAccount { // Other operators in the namespace may use it too.
			operator, _ := SplitName(c.Metadata.Name)
			g.name += "." + operator
		} else {
			objects = append(objects, newObject(kube.ServiceAccount, namespace, account, map[string]any{}))
		}
		if len(targets) == 0 {
			objects = append(objects, g.role("", slices.Concat(wide[account], promoted(local[account])))...)
			continue
		}
		objects = append(objects, g.role("", wide[account])...)
		for _, watched := range namespaces {
			objects = append(objects, g.role(watched, local[account])...)
		}
	}
	return objects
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

// role returns a Role and its RoleBinding in namespace, or a ClusterRole and its ClusterRoleBinding if namespace is
// empty.
func (g grant) role(namespace string, rules []rbacv1.PolicyRule) []*kube.Object {
	if len(rules) == 0 {
		return nil
	}
	role, binding := kube.Role, kube.RoleBinding
	if namespace == "" {
		role, binding = kube.ClusterRole, kube.ClusterRoleBinding
	}
	var distinct []any
	seen := map[string]bool{}
	for _, rule := range rules {
		parts := [][]string{rule.Verbs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs}
		if key := fmt.Sprintf("%q", parts); !seen[key] {
			seen[key], distinct = true, append(distinct, fieldsOf(&rule))
		}
	}
	return []*kube.Object{
		newObject(role, namespace, g.name, map[string]any{"rules": distinct}),
		newObject(binding, namespace, g.name, map[string]any{
			"roleRef": fieldsOf(&rbacv1.RoleRef{
				APIGroup: rbacv1.GroupName,
				Kind:     schema.ParseGroupKind(string(role)).Kind,
				Name:     g.name,
			}),
			"subjects": []any{fieldsOf(&rbacv1.Subject{
				Kind:      rbacv1.ServiceAccountKind,
				Namespace: g.namespace,
				Name:      g.account,
			})},
		}),
	}
}
