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

// Access renders only the service accounts and RBAC of a CSV, under names that are the same in every version.
// The targets are the watched namespaces; none, or the one empty name, means all. Install modes are not checked.
func Access(clusterServiceVersion *kube.Object, namespace string, targets []string) ([]*kube.Object, error) {
	c, err := parseCSV(clusterServiceVersion)
	if err != nil {
		return nil, fmt.Errorf("reading permissions: %w", err)
	}
	if slices.Contains(targets, "") {
		targets = nil
	}
	return access(c, namespace, targets), nil
}

// access gives each account at most one ClusterRole, and one Role per namespace, however the CSV splits its rules.
func access(c *csv, namespace string, targets []string) []*kube.Object {
	local := rulesByAccount(c.Spec.Install.Spec.Permissions)
	wide := rulesByAccount(c.Spec.Install.Spec.ClusterPermissions)
	accounts := slices.AppendSeq(slices.Collect(maps.Keys(local)), maps.Keys(wide))
	// The operator's own namespace is always included, for leader election.
	homes := slices.Compact(slices.Sorted(slices.Values(append([]string{namespace}, targets...))))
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
		for _, home := range homes {
			objects = append(objects, g.role(home, local[account])...)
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

// promoted returns namespaced rules as an operator that watches all namespaces gets them.
func promoted(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	if len(rules) == 0 {
		return nil
	}
	return append(rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get", "list", "watch"}})
}

// grant is a service account, and the name of its roles and bindings.
type grant struct{ namespace, account, name string }

// role returns a Role in namespace, or without one a ClusterRole, and its binding.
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
		if key := fmt.Sprintf("%q", [][]string{rule.Verbs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs}); !seen[key] {
			seen[key], distinct = true, append(distinct, fieldsOf(&rule))
		}
	}
	return []*kube.Object{
		newObject(role, namespace, g.name, map[string]any{"rules": distinct}),
		newObject(binding, namespace, g.name, map[string]any{
			"roleRef":  fieldsOf(&rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: schema.ParseGroupKind(string(role)).Kind, Name: g.name}),
			"subjects": []any{fieldsOf(&rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: g.namespace, Name: g.account})},
		}),
	}
}
