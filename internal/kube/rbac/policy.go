// Package rbac computes a service account's permissions, and which permissions it gains when roles and bindings change.
// Start with NewPolicy and Gains.
package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

// Policy is the roles and bindings of a cluster at one moment.
type Policy struct {
	roles    map[kube.ID]*rbacv1.ClusterRole
	bindings map[kube.ID]*rbacv1.RoleBinding
	// direct holds the permissions that each CSV asks OLM to grant.
	direct map[kube.ID][]grant
	// bound holds the bindings that name each account or group.
	bound map[grantee][]kube.ID
}

// grant gives rules to a service account in one namespace, or cluster-wide if namespace is empty.
type grant struct {
	account   kube.ID
	namespace string
	rules     []rbacv1.PolicyRule
}

// GrantsPermissions reports whether objects of this type affect a Policy.
func GrantsPermissions(t kube.Type) bool {
	return slices.Contains([]kube.Type{kube.Role, kube.ClusterRole, kube.RoleBinding, kube.ClusterRoleBinding, kube.CSV}, t)
}

// NewPolicy builds a Policy from the roles, bindings and CSVs among objects. If two objects have the same ID, the later
// one is used.
func NewPolicy(objects []*kube.Object) (*Policy, error) {
	p := &Policy{
		roles:    map[kube.ID]*rbacv1.ClusterRole{},
		bindings: map[kube.ID]*rbacv1.RoleBinding{},
		direct:   map[kube.ID][]grant{},
		bound:    map[grantee][]kube.ID{},
	}
	for _, o := range objects {
		var err error
		switch id := kube.IDOf(o); id.Type() {
		case kube.Role, kube.ClusterRole:
			p.roles[id], err = kube.As[rbacv1.ClusterRole](o)
		case kube.RoleBinding, kube.ClusterRoleBinding:
			p.bindings[id], err = kube.As[rbacv1.RoleBinding](o)
		case kube.CSV:
			p.direct[id], err = grantsOf(o)
		default:
		}
		if err != nil {
			return nil, err
		}
	}
	for id, binding := range p.bindings {
		for _, subject := range binding.Subjects {
			if to, ok := granteeOf(subject, id.Namespace); ok {
				p.bound[to] = append(p.bound[to], id)
			}
		}
	}
	return p, nil
}

func grantsOf(csv *kube.Object) ([]grant, error) {
	var grants []grant
	for field, namespace := range map[string]string{"permissions": namespaceOf(csv), "clusterPermissions": ""} {
		for _, entry := range kube.Maps(csv.Object, "spec", "install", "spec", field) {
			var role rbacv1.Role
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(entry, &role); err != nil {
				return nil, fmt.Errorf("%s: %s: %w", kube.IDOf(csv), field, err)
			}
			account := accountID(namespaceOf(csv), kube.Field[string](entry, "serviceAccountName"))
			grants = append(grants, grant{account: account, namespace: namespace, rules: role.Rules})
		}
	}
	return grants, nil
}

// accountPermissions holds everything that one service account may do. The maps are keyed by namespace, with "" for
// cluster-wide permissions.
type accountPermissions struct {
	rules map[string][]rbacv1.PolicyRule
	// unknown holds the bound roles whose rules are not known.
	unknown map[string]map[kube.ID]bool
}

func (p *Policy) permissionsOf(account kube.ID) accountPermissions {
	r := accountPermissions{rules: map[string][]rbacv1.PolicyRule{}, unknown: map[string]map[kube.ID]bool{}}
	bindings := map[kube.ID]*rbacv1.RoleBinding{}
	for _, to := range granteesOf(account) {
		for _, id := range p.bound[to] {
			bindings[id] = p.bindings[id]
		}
	}
	for id, binding := range bindings {
		namespace := ""
		role := kube.ID{Group: rbacv1.GroupName, Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}
		if id.Type() == kube.RoleBinding {
			namespace = orDefault(id.Namespace)
		}
		if role.Type() == kube.Role {
			role.Namespace = id.Namespace
		}
		if rules, known := p.rulesOf(role, map[kube.ID]bool{}); known {
			r.rules[namespace] = append(r.rules[namespace], rules...)
			continue
		}
		if r.unknown[namespace] == nil {
			r.unknown[namespace] = map[kube.ID]bool{}
		}
		r.unknown[namespace][role] = true
	}
	for _, grants := range p.direct {
		for _, g := range grants {
			if g.account == account {
				r.rules[g.namespace] = append(r.rules[g.namespace], g.rules...)
			}
		}
	}
	return r
}

// rulesOf returns a role's rules, and false if the role is unknown. For an aggregated ClusterRole it collects the rules
// of the selected roles and ignores the role's own, which the aggregation controller overwrites.
func (p *Policy) rulesOf(id kube.ID, visited map[kube.ID]bool) (_ []rbacv1.PolicyRule, known bool) {
	role := p.roles[id]
	switch {
	case role == nil && id.Type() == kube.ClusterRole && id.Name == "cluster-admin":
		return everything(), true
	case role == nil:
		return nil, false
	case role.AggregationRule == nil:
		return role.Rules, true
	}
	visited[id] = true
	var rules []rbacv1.PolicyRule
	for otherID, other := range p.roles {
		if otherID.Type() == kube.ClusterRole && !visited[otherID] && selects(role.AggregationRule, other) {
			more, _ := p.rulesOf(otherID, visited)
			rules = append(rules, more...)
		}
	}
	return rules, true
}

func selects(rule *rbacv1.AggregationRule, role *rbacv1.ClusterRole) bool {
	return slices.ContainsFunc(rule.ClusterRoleSelectors, func(s metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		return err == nil && selector.Matches(labels.Set(role.Labels))
	})
}

func everything() []rbacv1.PolicyRule {
	all := []string{"*"}
	return []rbacv1.PolicyRule{{APIGroups: all, Resources: all, Verbs: all}, {NonResourceURLs: all, Verbs: all}}
}
