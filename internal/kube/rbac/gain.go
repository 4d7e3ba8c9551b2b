package rbac

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"opgrade.dev/opgrade/internal/kube"
)

// Gain is a set of verbs that a service account is newly allowed to use on a set of resources.
type Gain struct {
	// Verbs is empty if the account is bound to a role whose rules are unknown. Resources then holds the role's name.
	Verbs     []string
	Resources []string
	// Namespace is where the gain applies. It is empty for a cluster-wide gain.
	Namespace string
	// Sensitive is true if the gain gives access to credentials or allows obtaining more permissions.
	Sensitive bool
}

// String gives the gain in one line.
func (g Gain) String() string {
	text := strings.Join(g.Verbs, ", ") + " on " + strings.Join(g.Resources, ", ")
	if len(g.Verbs) == 0 {
		text = fmt.Sprintf("whatever %s allows", strings.Join(g.Resources, ", "))
	}
	if g.Namespace == "" {
		text += " (cluster-wide)"
	} else {
		text += " (in " + g.Namespace + ")"
	}
	if g.Sensitive {
		return "sensitive: " + text
	}
	return text
}

// Gains returns the permissions that s.To has under the policy after and that s.From lacked under the policy before.
// Sensitive gains come first.
func Gains(s Succession, before, after *Policy) []Gain {
	had, has := before.permissionsOf(s.From), after.permissionsOf(s.To)
	hadEverywhere, hasEverywhere := allowedBy(had.rules[""]), allowedBy(has.rules[""])
	var gains []Gain
	for namespace, rules := range has.rules {
		held := []allowed{hadEverywhere}
		if namespace != "" {
			held = append(held, allowedBy(had.rules[namespace]), hasEverywhere) // Do not repeat a cluster-wide gain.
			rules = slices.DeleteFunc(rules, func(r rbacv1.PolicyRule) bool { return len(r.NonResourceURLs) > 0 })
		}
		gains = append(gains, groupByVerbs(namespace, uncovered(rules, held...))...)
	}
	for namespace, roles := range has.unknown {
		if len(uncovered(everything()[:1], hadEverywhere, allowedBy(had.rules[namespace]))) == 0 {
			continue
		}
		for role := range roles {
			if !had.unknown[""][role] && !had.unknown[namespace][role] {
				powerful := role.Type() == kube.ClusterRole && (role.Name == "admin" || role.Name == "edit")
				gains = append(gains, Gain{
					Resources: []string{role.String()},
					Namespace: namespace,
					Sensitive: powerful,
				})
			}
		}
	}
	slices.SortFunc(gains, func(a, b Gain) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.String(), b.String()))
	})
	return gains
}

// uncovered splits rules into single permissions, and returns those that none of the held sets covers.
func uncovered(rules []rbacv1.PolicyRule, held ...allowed) []rbacv1.PolicyRule {
	var fresh []rbacv1.PolicyRule
	for _, rule := range rules {
		for _, single := range validation.BreakdownRule(rule) {
			if !slices.ContainsFunc(held, func(set allowed) bool { return set.covers(permissionOf(single)) }) {
				fresh = append(fresh, single)
			}
		}
	}
	return fresh
}

func rank(g Gain) int {
	if g.Sensitive {
		return 0
	}
	return 1
}

// groupByVerbs merges single-verb, single-resource rules into one Gain for each distinct set of verbs.
func groupByVerbs(namespace string, rules []rbacv1.PolicyRule) []Gain {
	type target struct {
		name      string
		sensitive bool
	}
	verbs := map[target][]string{}
	for _, rule := range rules {
		t := target{resourceOf(rule), sensitive(rule)}
		verbs[t] = append(verbs[t], rule.Verbs...)
	}
	gains := map[target]Gain{}
	for t, list := range verbs {
		list = slices.Compact(slices.Sorted(slices.Values(list)))
		if slices.Contains(list, rbacv1.VerbAll) {
			list = []string{rbacv1.VerbAll}
		}
		key := target{strings.Join(list, " "), t.sensitive}
		resources := append(gains[key].Resources, t.name)
		gains[key] = Gain{Verbs: list, Resources: resources, Namespace: namespace, Sensitive: t.sensitive}
	}
	for _, gain := range gains {
		slices.Sort(gain.Resources)
	}
	return slices.Collect(maps.Values(gains))
}

// resourceOf spells the resource as kubectl does: deployments.apps/scale.
func resourceOf(rule rbacv1.PolicyRule) string {
	if len(rule.NonResourceURLs) > 0 {
		return "URL " + rule.NonResourceURLs[0]
	}
	name, subresource, _ := strings.Cut(rule.Resources[0], "/")
	if group := rule.APIGroups[0]; group != "" {
		name += "." + group
	}
	if subresource != "" {
		name += "/" + subresource
	}
	if len(rule.ResourceNames) > 0 {
		name += " named " + rule.ResourceNames[0]
	}
	return name
}

// sensitive reports whether a single-verb, single-resource rule is a wildcard, gives access to credentials, or allows
// obtaining more permissions.
func sensitive(rule rbacv1.PolicyRule) bool {
	verb := rule.Verbs[0]
	if slices.Contains([]string{rbacv1.VerbAll, "escalate", "bind", "impersonate"}, verb) {
		return true
	}
	if len(rule.NonResourceURLs) > 0 {
		return rule.NonResourceURLs[0] == rbacv1.NonResourceAll
	}
	group, resource := rule.APIGroups[0], rule.Resources[0]
	if group == rbacv1.APIGroupAll || strings.Contains(resource, rbacv1.ResourceAll) {
		return true
	}
	writes := !slices.Contains([]string{"get", "list", "watch"}, verb)
	switch group {
	case "":
		return slices.Contains([]string{
			"secrets", "pods/exec", "pods/attach", "pods/portforward", "pods/ephemeralcontainers",
			"nodes/proxy", "serviceaccounts/token",
		}, resource)
	case rbacv1.GroupName, "admissionregistration.k8s.io":
		return writes
	case "certificates.k8s.io":
		return writes && (resource == "signers" || resource == "certificatesigningrequests/approval")
	}
	return false
}
