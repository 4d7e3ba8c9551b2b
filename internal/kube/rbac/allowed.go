package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// allowed is the set of permissions that some rules give. It answers as validation.Covers does, but in a time that
// does not depend on the number of rules, of which an aggregated role may have thousands.
type allowed map[permission]bool

// permission is one verb on one resource or URL. Its fields may be wildcards.
type permission struct {
	verb, group, resource string
	// name is the only object that the permission is for, if named is set.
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

// permissionOf reads one of the rules that validation.BreakdownRule returns.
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

// covers looks for the permission itself, and for each wildcard form that includes it.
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
		return a[permission{verb: p.verb, url: url, isURL: true}] || a[permission{verb: rbacv1.VerbAll, url: url, isURL: true}]
	}
	for end := range len(p.url) + 1 {
		if has(p.url[:end] + "*") {
			return true
		}
	}
	return has(p.url)
}
