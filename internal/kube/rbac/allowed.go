package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// allowed is the set of permissions that some rules grant. It gives the same answers as validation.Covers, but a lookup
// does not depend on the number of rules. An aggregated role can have thousands of them.
type allowed map[permission]bool

// permission is one verb on one resource or URL. Its fields may be wildcards.
type permission struct {
	verb, group, resource string
	// name restricts the permission to one object. It applies only if named is true.
	name  string
	named bool
	url   string
	isURL bool
}

func allowedBy(rules []rbacv1.PolicyRule) allowed {
	set := allowed{}
	for _, rule := range rules {
		for _, single := range validation.BreakdownRule(rule) {
			p := permissionOf(single)
			if p.isURL && len(rule.ResourceNames) > 0 {
				continue // Kubernetes lets such a rule cover no URL.
			}
			if strings.HasSuffix(p.url, "*") {
				p.url = strings.TrimRight(p.url, "*") + "*"
			}
			set[p] = true
		}
	}
	return set
}

// permissionOf converts a single-verb, single-resource rule from validation.BreakdownRule to a permission.
func permissionOf(single rbacv1.PolicyRule) permission {
	if len(single.NonResourceURLs) > 0 {
		return permission{verb: single.Verbs[0], url: single.NonResourceURLs[0], isURL: true}
	}
	p := permission{verb: single.Verbs[0], group: single.APIGroups[0], resource: single.Resources[0]}
	if len(single.ResourceNames) > 0 {
		p.name, p.named = single.ResourceNames[0], true
	}
	return p
}

// covers reports whether the set contains p, or a wildcard permission that includes p.
func (a allowed) covers(p permission) bool {
	if p.isURL {
		return a.coversURL(p)
	}
	resources := []string{p.resource, rbacv1.ResourceAll}
	if _, subresource, ok := strings.Cut(p.resource, "/"); ok {
		resources = append(resources, "*/"+subresource)
	}
	for _, verb := range []string{p.verb, rbacv1.VerbAll} {
		for _, group := range []string{p.group, rbacv1.APIGroupAll} {
			for _, resource := range resources {
				if a[permission{verb: verb, group: group, resource: resource}] ||
					p.named && a[permission{verb: verb, group: group, resource: resource, name: p.name, named: true}] {
					return true
				}
			}
		}
	}
	return false
}

func (a allowed) coversURL(p permission) bool {
	has := func(url string) bool {
		return a[permission{verb: p.verb, url: url, isURL: true}] ||
			a[permission{verb: rbacv1.VerbAll, url: url, isURL: true}]
	}
	for end := range len(p.url) + 1 {
		if has(p.url[:end] + "*") {
			return true
		}
	}
	return has(p.url)
}
