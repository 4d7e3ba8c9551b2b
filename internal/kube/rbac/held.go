package rbac

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Held is the combined permissions of several service accounts.
type Held struct {
	// byNamespace has the cluster-wide permissions under "".
	byNamespace map[string]allowed
	anywhere    allowed
}

// HeldBy returns the permissions that any of the accounts has.
func (p *Policy) HeldBy(accounts []kube.ID) Held {
	held := Held{byNamespace: map[string]allowed{}, anywhere: allowed{}}
	for _, account := range accounts {
		for namespace, rules := range p.permissionsOf(account).rules {
			if held.byNamespace[namespace] == nil {
				held.byNamespace[namespace] = allowed{}
			}
			for granted := range allowedBy(rules) {
				held.byNamespace[namespace][granted], held.anywhere[granted] = true, true
			}
		}
	}
	return held
}

// In reports whether the verb is allowed on a resource in the namespace.
func (h Held) In(namespace, verb string, resource schema.GroupResource) bool {
	p := permission{verb: verb, group: resource.Group, resource: resource.Resource}
	return h.byNamespace[""].covers(p) || h.byNamespace[namespace].covers(p)
}

// Anywhere reports whether the verb is allowed on a resource in at least one namespace.
func (h Held) Anywhere(verb string, resource schema.GroupResource) bool {
	return h.anywhere.covers(permission{verb: verb, group: resource.Group, resource: resource.Resource})
}

// ByName is like Anywhere, but counts only the rules that spell out both the group and the resource.
func (h Held) ByName(verb string, resource schema.GroupResource) bool {
	return h.anywhere[permission{verb: verb, group: resource.Group, resource: resource.Resource}] ||
		h.anywhere[permission{verb: "*", group: resource.Group, resource: resource.Resource}]
}

// ByGroup is like Anywhere, but counts only the rules that spell out the group.
func (h Held) ByGroup(verb string, resource schema.GroupResource) bool {
	return h.ByName(verb, resource) || h.ByName(verb, schema.GroupResource{Group: resource.Group, Resource: "*"})
}
