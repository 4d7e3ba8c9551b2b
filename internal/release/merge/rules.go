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

// revoked is what someone has taken out of a role: the base's rules that are gone, less what the live ones still grant.
type revoked struct {
	removed, live []rbacv1.PolicyRule
	// staying are the live rules that the release does not drop.
	staying []rbacv1.PolicyRule
}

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

// undoneBy reports whether n is a new rule of the release that grants some of it again. Merged as whole
// rules, the two would both stand, and the removal would count for nothing.
func (r revoked) undoneBy(n node) bool {
	if r.removed == nil || n.base.value != nil || n.live.value != nil {
		return false
	}
	added := []rbacv1.PolicyRule{asRule(n.next.value)}
	for _, rule := range slices.Concat(added, r.removed) { // Either may have the wildcard.
		for _, right := range validation.BreakdownRule(rule) {
			if grants(added, right) && r.includes(right) {
				return true
			}
		}
	}
	return false
}

// outcome keeps the removal unasked if leaving the new rule out costs the operator nothing else.
func (r revoked) outcome(n node) Outcome {
	for _, right := range validation.BreakdownRule(asRule(n.next.value)) {
		if !grants(r.staying, right) && !r.includes(right) {
			return Conflict
		}
	}
	return Kept
}

func (r revoked) includes(right rbacv1.PolicyRule) bool {
	return grants(r.removed, right) && !grants(r.live, right)
}

func grants(rules []rbacv1.PolicyRule, right rbacv1.PolicyRule) bool {
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{right})
	return covered
}

func asRule(value any) (rule rbacv1.PolicyRule) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(slot{value: value}.fields(), &rule) // The server refuses a malformed one.
	return rule
}

// ruleKey spells a whole RBAC rule, as in "get,list pods". The order within its lists means nothing.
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
