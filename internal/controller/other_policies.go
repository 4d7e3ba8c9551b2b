package controller

import (
	"context"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// Enforced implements driver.Host. It reads the policies themselves instead of the results of earlier passes, so it is
// correct immediately after the controller starts.
func (r *reconciler) Enforced(ctx context.Context, namespace, pkg string) ([]*policy.Policy, error) {
	return r.enforced(ctx, namespace, pkg, policy.Key{})
}

func (r *reconciler) enforced(ctx context.Context, namespace, pkg string, except policy.Key) ([]*policy.Policy, error) {
	all, err := r.policies.list(ctx)
	if err != nil {
		return nil, err
	}
	var found []*policy.Policy
	for _, o := range all {
		if policy.KeyOf(o) == except || !mayConcern(o, namespace, pkg) {
			continue
		}
		p, _, _ := r.resolve(ctx, o) // An error is reported when that policy is reconciled.
		if p.Rules.Enforce && concerns(p, namespace, pkg) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *policy.Policy) int { return strings.Compare(a.Key.Name, b.Key.Name) })
	return found, ctx.Err()
}

// mayConcern reports whether a policy could be for the package and namespace, without the cost of decoding it.
func mayConcern(o *kube.Object, namespace, pkg string) bool {
	may := func(field, want string) bool {
		got := kube.Field[string](o.Object, "spec", "subscription", field)
		return want == "" || got == want || got == "" || strings.Contains(got, "{{")
	}
	return may("name", pkg) && may("namespace", namespace)
}

// concerns reports whether a policy is for the package and namespace. If a broken policy no longer names them, it uses
// those in the policy's status, so that a typo does not remove a version pin.
func concerns(p *policy.Policy, namespace, pkg string) bool {
	hasPackage, hasNamespace := p.Package(), p.Namespace()
	if p.Label() == "" {
		hasPackage, hasNamespace, _ = strings.Cut(p.Status.ResolvedSubscriptionLabel, ".")
	}
	return hasNamespace == namespace && (pkg == "" || hasPackage == pkg)
}

// overlap returns the names of all enforced policies for p's operator, including p, or nil if p is the only one.
func (r *reconciler) overlap(ctx context.Context, p *policy.Policy) ([]string, error) {
	if !p.Rules.Enforce || p.Label() == "" {
		return nil, nil
	}
	others, err := r.enforced(ctx, p.Namespace(), p.Package(), p.Key)
	if len(others) == 0 {
		return nil, err
	}
	var names []string
	for _, each := range append(others, p) {
		names = append(names, each.Key.Name+"."+r.options.Namespace)
	}
	slices.Sort(names)
	return names, err
}
