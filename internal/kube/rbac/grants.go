package rbac

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Grants answers questions about what a service account may do, or several between them.
type Grants struct {
	// byNamespace has the key "" for cluster-wide permissions.
	byNamespace map[string]allowed
}

// Grants returns the permissions of an account. A bound role whose rules are unknown is taken to allow everything if
// mayExist returns true for it, and nothing otherwise.
func (p *Policy) Grants(account kube.ID, mayExist func(role kube.ID) bool) Grants {
	permissions := p.permissionsOf(account)
	for namespace, roles := range permissions.unknown {
		for role := range roles {
			if mayExist(role) {
				permissions.rules[namespace] = everything()
			}
		}
	}
	g := Grants{byNamespace: map[string]allowed{}}
	for namespace, rules := range permissions.rules {
		g.byNamespace[namespace] = allowedBy(rules)
	}
	return g
}

// GrantsOfAny returns the permissions that any of the accounts has. A role whose rules are unknown allows nothing.
func (p *Policy) GrantsOfAny(accounts []kube.ID) Grants {
	g := Grants{byNamespace: map[string]allowed{}}
	for _, account := range accounts {
		for namespace, rules := range p.permissionsOf(account).rules {
			if g.byNamespace[namespace] == nil {
				g.byNamespace[namespace] = allowed{}
			}
			maps.Copy(g.byNamespace[namespace], allowedBy(rules))
		}
	}
	return g
}

// In reports whether the verb is allowed on a resource in the namespace.
func (g Grants) In(namespace, verb string, resource schema.GroupResource) bool {
	p := permission{verb: verb, group: resource.Group, resource: resource.Resource}
	return g.byNamespace[""].covers(p) || g.byNamespace[namespace].covers(p)
}

// Where returns the sorted namespaces in which the account may use all the verbs on a resource. The result is [""] if
// it may use them cluster-wide.
func (g Grants) Where(resource schema.GroupResource, verbs ...string) []string {
	var namespaces []string
	for namespace, local := range g.byNamespace {
		if !slices.ContainsFunc(verbs, func(verb string) bool {
			p := permission{verb: verb, group: resource.Group, resource: resource.Resource}
			return !local.covers(p) && !g.byNamespace[""].covers(p)
		}) {
			namespaces = append(namespaces, namespace)
		}
	}
	if slices.Contains(namespaces, "") {
		return []string{""}
	}
	slices.Sort(namespaces)
	return namespaces
}

// AllowsAny reports whether the account may use at least one of the verbs on a resource, in any namespace.
func (g Grants) AllowsAny(resource schema.GroupResource, verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool { return g.Where(resource, verb) != nil })
}

// ByName reports whether a rule that spells out both the group and the resource allows the verb, in any namespace.
func (g Grants) ByName(verb string, resource schema.GroupResource) bool {
	for _, local := range g.byNamespace {
		if local[permission{verb: verb, group: resource.Group, resource: resource.Resource}] ||
			local[permission{verb: rbacv1.VerbAll, group: resource.Group, resource: resource.Resource}] {
			return true
		}
	}
	return false
}

// ByGroup is like ByName, but also counts the rules that spell out only the group.
func (g Grants) ByGroup(verb string, resource schema.GroupResource) bool {
	return g.ByName(verb, resource) || g.ByName(verb, schema.GroupResource{Group: resource.Group, Resource: "*"})
}

// WatchesCustomResources reports whether the account may watch anything outside the API groups of Kubernetes itself.
func (g Grants) WatchesCustomResources() bool {
	for _, permissions := range g.byNamespace {
		for p := range permissions {
			if !p.isURL && !kube.BuiltIn(p.group) && (p.verb == "watch" || p.verb == rbacv1.VerbAll) {
				return true
			}
		}
	}
	return false
}

// RunningAs returns the service accounts that the workloads among objects run as.
func RunningAs(objects []*kube.Object) []kube.ID {
	var accounts []kube.ID
	for _, o := range objects {
		accounts = append(accounts, runsAs(o)...)
	}
	slices.SortFunc(accounts, kube.ID.Compare)
	return slices.Compact(accounts)
}
