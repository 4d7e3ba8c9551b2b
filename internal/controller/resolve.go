package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/release"
)

// lane is a driver with its own bound on observing, so that a slow driver holds up no other.
type lane struct {
	driver.Driver
	turns chan struct{}
}

func newLane(d driver.Driver) *lane { return &lane{Driver: d, turns: make(chan struct{}, observers)} }

// laneFor picks the driver that carries a policy out.
func (r *reconciler) laneFor(p *policy.Policy) *lane {
	if p.Spec.Catalog != nil {
		return r.catalogs
	}
	return r.olm
}

// resolve reads a policy and has its driver fill in the defaults. It returns a policy with every error.
func (r *reconciler) resolve(ctx context.Context, o *release.Object) (*policy.Policy, *lane, error) {
	p, err := policy.Decode(ctx, o, r.lookupFor(policy.KeyOf(o)))
	if err != nil {
		return p, nil, err
	}
	lane := r.laneFor(p)
	err = lane.Resolve(ctx, p)
	p.Rules.Invalid = err != nil
	return p, lane, err
}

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
func mayConcern(o *release.Object, namespace, pkg string) bool {
	may := func(field, want string) bool {
		got := release.Field[string](o.Object, "spec", "subscription", field)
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

// lookupFor serves a policy's templates from the API server, and has the policy track what they read.
func (r *reconciler) lookupFor(key policy.Key) policy.Lookup {
	return func(ctx context.Context, q policy.Query) (map[string]any, error) {
		r.Track(key, driver.Topic{Kind: q.Kind.Kind, Namespace: q.Namespace, Name: q.Name})
		mapping, err := r.client.RESTMapper().RESTMapping(q.Kind.GroupKind(), q.Kind.Version)
		if meta.IsNoMatchError(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			q.Namespace = ""
		} else if q.Namespace == "" && q.Name != "" {
			return nil, fmt.Errorf("%s/%s: a namespace is required", q.Kind.Kind, q.Name)
		}
		resource := r.live.Dynamic.Resource(mapping.Resource).Namespace(q.Namespace)
		if q.Name == "" {
			list, err := resource.List(ctx, metav1.ListOptions{LabelSelector: q.Labels})
			if err != nil {
				return nil, err
			}
			return list.UnstructuredContent(), nil
		}
		o, err := resource.Get(ctx, q.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return o.Object, nil
	}
}
