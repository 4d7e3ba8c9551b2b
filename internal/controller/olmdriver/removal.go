package olmdriver

import (
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/api/v1alpha1"
)

// checkRemoval returns the verdicts for a mustnothave policy. A verdict is bad if an object that the policy deletes
// still exists.
func (s *state) checkRemoval() []verdict {
	behavior := s.policy.Spec.RemovalBehavior
	var subscriptions, csvs, definitions []client.Object
	for i := range s.Subscriptions {
		if s.isOurs(s.Subscriptions[i]) {
			subscriptions = append(subscriptions, &s.Subscriptions[i])
		}
	}
	for _, csv := range s.csvs() {
		csvs = append(csvs, csv)
	}
	for i := range s.definitions {
		definitions = append(definitions, &s.definitions[i])
	}
	return []verdict{
		s.checkGroupRemoval(),
		remove(kindSubscription, behavior.Subscriptions, kindSubscription.absent(s.Name, s.policy.Package()), subscriptions...),
		remove(kindCSV, behavior.ClusterServiceVersions, kindCSV.absent(s.Name, ""), csvs...),
		remove(kindCRD, behavior.CustomResourceDefinitions, kindCRD.absent("", ""), definitions...),
		{Condition: kindDeployment.is(notApplicable)},
		{Condition: kindCatalog.is(notApplicable)},
	}
}

func (s *state) isOurs(sub olm.Subscription) bool {
	return sub.Spec != nil && sub.Spec.Package == s.policy.Package()
}

// checkGroupRemoval deletes an OperatorGroup only if it matches the policy, is the only one in the namespace, has no
// owner, and is not used by another Subscription.
func (s *state) checkGroupRemoval() verdict {
	none := kindGroup.absent(s.Name, s.groupName().Name)
	behavior := s.policy.Spec.RemovalBehavior.OperatorGroups
	var ours []client.Object
	for i := range s.groups {
		if s.isOurGroup(&s.groups[i]) {
			ours = append(ours, &s.groups[i])
		}
	}
	used := slices.ContainsFunc(s.Subscriptions, func(sub olm.Subscription) bool { return !s.isOurs(sub) })
	if used || len(s.groups) != 1 || len(s.groups[0].OwnerReferences) > 0 {
		behavior = v1alpha1.RemovalKeep
	}
	return remove(kindGroup, behavior, none, ours...)
}

// remove returns the verdict and the deletions for the objects of one kind. none is reported if there are no objects.
func remove(k kind, behavior v1alpha1.Removal, none v1alpha1.RelatedObject, objects ...client.Object) verdict {
	if len(objects) == 0 {
		return verdict{Condition: k.is(notPresent, none)}
	}
	var related []v1alpha1.RelatedObject
	for _, o := range objects {
		related = append(related, k.related(o))
	}
	if behavior == v1alpha1.RemovalKeep {
		c := k.is(kept, related...)
		for i := range c.Objects {
			c.Objects[i].Compliant = ""
		}
		return verdict{Condition: c}
	}
	var writes []write
	for _, o := range objects {
		if o.GetDeletionTimestamp() == nil {
			writes = append(writes, write{kind: k, before: o})
		}
	}
	if len(writes) == 0 {
		return verdict{Condition: k.is(deleting, related...)}
	}
	writes[len(writes)-1].done = k.is(deleted, related...)
	return verdict{k.is(present, related...), writes}
}
