package olmdriver

import (
	"context"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// findCopy returns OLM's copy of the package's CSV, which shows that the operator already serves this namespace from
// another one. A second Subscription could then never succeed:
// https://github.com/open-cluster-management-io/config-policy-controller/issues/479. Copies are not cached, because
// OLM puts one of each such CSV in every namespace.
func (d *Driver) findCopy(ctx context.Context, s *state) (*olm.ClusterServiceVersion, error) {
	if group := s.policy.Spec.OperatorGroup; !s.namespaceExists || group != nil && len(group.TargetNamespaces) > 0 {
		return nil, nil
	}
	copies := metav1.PartialObjectMetadataList{TypeMeta: driver.Metadata(kindCSV.groupVersion()).TypeMeta}
	if err := d.live.List(ctx, &copies, client.InNamespace(s.Name), client.HasLabels{olm.CopiedLabelKey}); err != nil {
		return nil, err
	}
	for _, csv := range copies.Items {
		pkg := installplan.PackageOf(&csv)
		if pkg == s.policy.Package() || pkg == "" && strings.HasPrefix(csv.Name, s.policy.Package()+".") {
			return find(ctx, d.live, s.Name, csv.Name, &olm.ClusterServiceVersion{})
		}
	}
	return nil, nil
}

// checkCopy returns the verdicts for an operator that runs in another namespace. It creates nothing, and deletes any
// Subscription that this policy created before the copied CSV appeared.
func (s *state) checkCopy() []verdict {
	elsewhere := func(k kind) verdict {
		return verdict{Condition: k.condition(driver.Good, string(k)+string(notApplicable),
			"no %s is needed, as the operator runs in the namespace %s", k, s.copy.Labels[olm.CopiedLabelKey])}
	}
	subscription := elsewhere(kindSubscription)
	if sub := s.subscription; sub != nil && sub.Annotations[managedKey] == s.policy.Owner() && sub.DeletionTimestamp == nil {
		done := kindSubscription.is(deleted, kindSubscription.related(sub))
		subscription.writes = []write{{kind: kindSubscription, before: sub, done: done}}
	}
	return append([]verdict{elsewhere(kindGroup), subscription}, s.checkOperator()...)
}
