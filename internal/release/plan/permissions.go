package plan

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// Permissions is what a change to a role's rules means. Both lists are empty if the rules are only written differently.
type Permissions struct {
	Gained []Permission `json:"gained"`
	Lost   []Permission `json:"lost"`
}

// Permission is a set of verbs on a set of resources.
type Permission struct {
	Verbs     []string `json:"verbs"`
	Resources []string `json:"resources"`
	// Sensitive is true if the permission gives access to credentials or allows obtaining more permissions.
	Sensitive bool `json:"sensitive,omitempty"`
}

// permissions compares a role's rules before and after the change. It returns nil if the object is no role or keeps its
// rules, and for an install or an uninstall, in which all rules come or go.
func (c *Change) permissions(operation Operation) *Permissions {
	if kind := c.Object.Type(); kind != kube.Role && kind != kube.ClusterRole {
		return nil
	}
	var before, after *kube.Object
	switch replaces := operation == Upgrade || operation == Rollback; {
	case slices.ContainsFunc(c.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, "rules") }):
		before, after = c.Result.Current, c.Result.Merged
	case c.Action == Create && replaces:
		after = c.Result.Merged
	case c.Action == Delete && replaces:
		before = c.Live
	}
	old, oldOK := rulesOf(before)
	next, nextOK := rulesOf(after)
	if !oldOK || !nextOK || len(old)+len(next) == 0 {
		return nil
	}
	return &Permissions{Gained: beyond(next, old), Lost: beyond(old, next)}
}

// rulesOf returns the rules of a role, which may be nil. It returns false if they are malformed.
func rulesOf(role *kube.Object) ([]rbacv1.PolicyRule, bool) {
	if role == nil {
		return nil, true
	}
	typed, err := kube.As[rbacv1.ClusterRole](role)
	if err != nil {
		return nil, false
	}
	return typed.Rules, true
}

func beyond(rules, others []rbacv1.PolicyRule) []Permission {
	permissions := []Permission{}
	for _, gain := range rbac.Beyond(rules, others) {
		permissions = append(permissions, Permission{gain.Verbs, gain.Resources, gain.Sensitive})
	}
	return permissions
}
