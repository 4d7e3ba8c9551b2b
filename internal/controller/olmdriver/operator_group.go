package olmdriver

import (
	"cmp"
	"context"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// ownerAnnotation records on an OperatorGroup which policy manages its spec.
const ownerAnnotation = "opgrade.dev/policy"

// groupOwner returns the value of ownerAnnotation for a policy. It includes the API group, because an opgrade policy
// and an OCM policy may have the same name.
func groupOwner(p *policy.Policy) string { return string(p.Key.Group) + "/" + p.Owner() }

// checkNamespace returns a verdict only if the operator's namespace is missing. As in OCM, the spec is then reported
// as invalid, but an enforced policy still creates the namespace and continues.
func (s *state) checkNamespace() []verdict {
	if s.namespaceExists {
		return nil
	}
	return []verdict{{
		Condition: driver.Condition{
			Type: driver.ValidPolicySpec, Verdict: driver.Bad, Reason: driver.InvalidPolicySpec,
			Message: "spec.subscription.namespace: the namespace " + s.Name + " does not exist",
		},
		writes: []write{{kind: kindNamespace, after: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Name}}, done: driver.Valid()}},
	}}
}

// checkGroup returns the verdict on the OperatorGroup. If the group does not match and is annotated as another
// policy's, it first looks up whether that policy is still enforced.
func (d *Driver) checkGroup(ctx context.Context, s *state) (verdict, error) {
	if len(s.groups) != 1 {
		return s.checkGroup(""), nil
	}
	owner := s.groups[0].Annotations[ownerAnnotation]
	if owner == "" || owner == groupOwner(s.policy) {
		return s.checkGroup(""), nil
	}
	if v := s.checkGroup(owner); v.Verdict == driver.Good {
		return v, nil
	}
	others, err := d.host.Enforced(ctx, s.Name, "")
	if !slices.ContainsFunc(others, func(p *policy.Policy) bool { return groupOwner(p) == owner && !p.Rules.MustNotHave }) {
		owner = ""
	}
	return s.checkGroup(owner), err
}

// checkGroup returns the verdict on the OperatorGroup. If rival names another policy that owns the group, the group is
// never changed, because that would silently change which namespaces the other operator watches. See
// https://github.com/open-cluster-management-io/config-policy-controller/issues/489.
func (s *state) checkGroup(rival string) verdict {
	wanted := s.policy.Spec.OperatorGroup
	switch {
	case len(s.groups) == 0:
		group := s.wantedGroup(&operatorsv1.OperatorGroup{ObjectMeta: s.groupName()})
		return verdict{
			Condition: kindGroup.is(missing, kindGroup.absent(s.Name, group.Name)),
			writes:    []write{{kind: kindGroup, after: group, done: kindGroup.is(created)}},
		}
	case len(s.groups) > 1:
		c := kindGroup.condition(driver.Bad, "TooManyOperatorGroups",
			"the namespace has more than one OperatorGroup, so OLM installs nothing in it")
		for i := range s.groups {
			c = c.About(kindGroup.related(&s.groups[i]))
		}
		return verdict{Condition: c}
	}
	live := &s.groups[0]
	related := kindGroup.related(live)
	switch {
	case wanted == nil && s.isOurGroup(live):
		return verdict{Condition: kindGroup.is(matches, related)}
	case wanted == nil:
		return verdict{Condition: kindGroup.condition(driver.Good, "PreexistingOperatorGroupFound",
			"the policy names no OperatorGroup, and the namespace has %s", live.Name).About(related)}
	case live.Name != wanted.Name:
		return verdict{Condition: groupMismatch("the namespace has %s in place of %s", live.Name, wanted.Name).
			About(related, kindGroup.absent(s.Name, wanted.Name))}
	}
	group := s.wantedGroup(live)
	same := equality.Semantic.DeepEqual(live.Spec, group.Spec)
	switch {
	case same && (rival != "" || live.Annotations[ownerAnnotation] == groupOwner(s.policy)):
		return verdict{Condition: kindGroup.is(matches, related)}
	case same:
		return verdict{kindGroup.is(matches, related), []write{{kind: kindGroup, before: live, after: group}}}
	case rival != "":
		return verdict{Condition: groupMismatch("%s belongs to the policy %s; give both policies the same operatorGroup",
			live.Name, rival).About(related)}
	}
	return verdict{
		Condition: kindGroup.is(mismatch, related),
		writes:    []write{{kind: kindGroup, before: live, after: group, done: kindGroup.is(updated, related)}},
	}
}

func groupMismatch(format string, args ...any) driver.Condition {
	return kindGroup.condition(driver.Bad, string(kindGroup)+string(mismatch),
		"the OperatorGroup does not match the policy: "+format, args...)
}

func (s *state) groupName() metav1.ObjectMeta {
	if wanted := s.policy.Spec.OperatorGroup; wanted != nil {
		return metav1.ObjectMeta{Namespace: s.Name, Name: wanted.Name}
	}
	return metav1.ObjectMeta{Namespace: s.Name, GenerateName: s.Name + "-"}
}

// isOurGroup reports whether the group has the name that the policy gives or would generate.
func (s *state) isOurGroup(group *operatorsv1.OperatorGroup) bool {
	name := s.groupName()
	return group.Name == name.Name || name.Name == "" && group.GenerateName == name.GenerateName
}

// wantedGroup returns a copy of the group with the fields that the policy sets.
func (s *state) wantedGroup(live *operatorsv1.OperatorGroup) *operatorsv1.OperatorGroup {
	group, wanted := live.DeepCopy(), cmp.Or(s.policy.Spec.OperatorGroup, &v1alpha1.OperatorGroup{})
	metav1.SetMetaDataAnnotation(&group.ObjectMeta, ownerAnnotation, groupOwner(s.policy))
	spec := &group.Spec
	if len(wanted.TargetNamespaces) > 0 &&
		!slices.Equal(slices.Sorted(slices.Values(wanted.TargetNamespaces)), slices.Sorted(slices.Values(spec.TargetNamespaces))) {
		spec.TargetNamespaces = wanted.TargetNamespaces
	}
	if wanted.Selector.Size() > 0 {
		spec.Selector = wanted.Selector
	}
	spec.ServiceAccountName = cmp.Or(wanted.ServiceAccountName, spec.ServiceAccountName)
	spec.StaticProvidedAPIs = *cmp.Or(wanted.StaticProvidedAPIs, &spec.StaticProvidedAPIs)
	spec.UpgradeStrategy = cmp.Or(operatorsv1.UpgradeStrategy(wanted.UpgradeStrategy), spec.UpgradeStrategy)
	return group
}
