package merge

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/auth/rbac/validation"

	"opgrade.dev/opgrade/internal/kube"
)

// revoked describes the permissions that someone has removed from a role. They are the permissions that the removed
// rules granted and the live rules do not.
type revoked struct {
	// removed are the base's rules that the live role lacks.
	removed []rbacv1.PolicyRule
	live    []rbacv1.PolicyRule
	// staying are the live rules that the release does not drop.
	staying []rbacv1.PolicyRule
}

// revoked finds the permissions that were removed from a list of RBAC rules. It finds none in any other list.
func (m *merger) revoked(n node, l lists) revoked {
	var r revoked
	if n.typeOfElements() != "PolicyRule" {
		return r
	}
	for _, key := range l.base.order {
		if c := n.elementChild(l, key); !l.live.has(key) && (!c.attempted() || slices.Contains(m.Agreed, c.path)) {
			r.removed = append(r.removed, asRule(c.base.value))
		}
	}
	if r.removed == nil {
		return r
	}
	for _, key := range l.live.order {
		rule := asRule(l.live.byKey[key].value)
		if r.live = append(r.live, rule); l.next.has(key) || !l.base.has(key) {
			r.staying = append(r.staying, rule)
		}
	}
	return r
}

// undoneBy reports whether n is a new rule of the release that grants a revoked permission again. Rules are merged
// whole, so without this check the new rule would silently undo the edit.
func (r revoked) undoneBy(n node) bool {
	if r.removed == nil || n.base.value != nil || n.live.value != nil {
		return false
	}
	added := []rbacv1.PolicyRule{asRule(n.next.value)}
	for _, rule := range slices.Concat(added, r.removed) { // A wildcard can be on either side.
		for _, permission := range validation.BreakdownRule(rule) {
			if grants(added, permission) && r.includes(permission) {
				return true
			}
		}
	}
	return false
}

// outcome decides a new rule that grants a revoked permission. The rule is left out without asking if the operator
// loses no other permission by that. Otherwise it is a conflict.
func (r revoked) outcome(n node) Outcome {
	for _, permission := range validation.BreakdownRule(asRule(n.next.value)) {
		if !grants(r.staying, permission) && !r.includes(permission) {
			return Conflict
		}
	}
	return Kept
}

func (r revoked) includes(permission rbacv1.PolicyRule) bool {
	return grants(r.removed, permission) && !grants(r.live, permission)
}

func grants(rules []rbacv1.PolicyRule, permission rbacv1.PolicyRule) bool {
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{permission})
	return covered
}

func asRule(value any) (rule rbacv1.PolicyRule) {
	// The error can be ignored, because the API server refuses a malformed rule in the dry run.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(slot{value: value}.fields(), &rule)
	return rule
}

// ruleKey returns a key that identifies a whole RBAC rule, such as "get,list pods". The order of the entries in the
// rule's lists does not affect the key.
func ruleKey(rule map[string]any) string {
	var parts []string
	for _, field := range []string{"verbs", "resources", "nonResourceURLs", "apiGroups", "resourceNames"} {
		var words []string
		for _, word := range kube.Field[[]any](rule, field) {
			words = append(words, fmt.Sprint(word))
		}
		slices.Sort(words)
		switch joined := strings.Join(words, ","); {
		case joined == "":
		case field == "apiGroups":
			parts = append(parts, "in "+joined)
		case field == "resourceNames":
			parts = append(parts, "named "+joined)
		default:
			parts = append(parts, joined)
		}
	}
	return strings.Join(parts, " ")
}
