package controller

import (
	"context"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// Enforced implements driver.Host. It works from the policies themselves and not from earlier passes,
// so it is right from the controller's first moment.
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
		p, _, _ := r.resolve(ctx, o) // Its own pass reports what is wrong with it.
		if p.Rules.Enforce && concerns(p, namespace, pkg) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *policy.Policy) int { return strings.Compare(a.Key.Name, b.Key.Name) })
	return found, ctx.Err()
}

// mayConcern rules out most policies without decoding them.
func mayConcern(o *kube.Object, namespace, pkg string) bool {
	may := func(field, want string) bool {
		got := kube.Field[string](o.Object, "spec", "subscription", field)
		return want == "" || got == want || got == "" || strings.Contains(got, "{{")
	}
	return may("name", pkg) && may("namespace", namespace)
}

// concerns falls back on what a broken policy was last about, so that a typing error lifts no pin.
func concerns(p *policy.Policy, namespace, pkg string) bool {
	hasPackage, hasNamespace := p.Package(), p.Namespace()
	if p.Label() == "" {
		hasPackage, hasNamespace, _ = strings.Cut(p.Status.ResolvedSubscriptionLabel, ".")
	}
	return hasNamespace == namespace && (pkg == "" || hasPackage == pkg)
}

// overlap returns the enforced policies for p's operator, p included, if there are several.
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
