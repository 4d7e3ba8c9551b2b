package olmdriver

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/controller/driver"
)

const (
	// managedKey is OCM's label and annotation on a Subscription that a policy enforces.
	managedKey    = "operatorpolicy.policy.open-cluster-management.io/managed"
	unsatisfiable = "ConstraintsNotSatisfiable"
)

// wantedSubscription returns the live Subscription, or a new one, with the fields that the policy sets.
func (s *state) wantedSubscription() *olm.Subscription {
	p, wanted := s.policy, s.policy.Spec.Subscription
	sub := s.subscription.DeepCopy()
	if sub == nil {
		sub = &olm.Subscription{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: wanted.Name},
			Spec:       &olm.SubscriptionSpec{Package: wanted.Name},
		}
	}
	spec := sub.Spec
	spec.Channel = cmp.Or(wanted.Channel, spec.Channel)
	spec.CatalogSource = cmp.Or(wanted.Source, spec.CatalogSource)
	spec.CatalogSourceNamespace = cmp.Or(wanted.SourceNamespace, spec.CatalogSourceNamespace)
	spec.StartingCSV = cmp.Or(wanted.StartingCSV, spec.StartingCSV)
	if wanted.Config != nil && !equality.Semantic.DeepEqual(*wanted.Config, olm.SubscriptionConfig{}) {
		spec.Config = wanted.Config.DeepCopy()
	}
	if p.Rules.Enforce {
		spec.InstallPlanApproval = olm.ApprovalManual
		if p.Rules.Unconditional() {
			spec.InstallPlanApproval = olm.ApprovalAutomatic
		}
		metav1.SetMetaDataLabel(&sub.ObjectMeta, managedKey, "")
		metav1.SetMetaDataAnnotation(&sub.ObjectMeta, managedKey, p.Owner())
	}
	return sub
}

// storedSubscription returns the wanted Subscription, ignoring config differences that the API server would remove by
// defaulting or pruning. A dry run finds them. Otherwise the controller would repeat the same update forever.
func (d *Driver) storedSubscription(ctx context.Context, s *state) *olm.Subscription {
	live, wanted := s.subscription, s.wantedSubscription()
	if live == nil || equality.Semantic.DeepEqual(live.Spec.Config, wanted.Spec.Config) {
		return wanted
	}
	stored := wanted.DeepCopy()
	err := d.writer.Patch(ctx, stored, client.MergeFrom(live), client.DryRunAll)
	if err == nil && equality.Semantic.DeepEqual(live.Spec.Config, stored.Spec.Config) {
		wanted.Spec.Config = live.Spec.Config.DeepCopy()
	}
	return wanted
}

// checkSubscription compares the live Subscription with the wanted one. A missing one is created only if groupReady.
func (s *state) checkSubscription(wanted *olm.Subscription, groupReady bool) verdict {
	live := s.subscription
	if live == nil {
		v := verdict{Condition: kindSubscription.is(missing, kindSubscription.absent(s.Name, wanted.Name))}
		if i := slices.IndexFunc(s.Subscriptions, func(other olm.Subscription) bool { return other.Name == wanted.Name }); i >= 0 {
			v.Condition = kindSubscription.condition(driver.Bad, string(kindSubscription)+string(mismatch),
				"the Subscription %s is for another package; delete or rename it", wanted.Name).About(kindSubscription.related(&s.Subscriptions[i]))
		} else if groupReady {
			v.writes = []write{{kind: kindSubscription, after: wanted, done: kindSubscription.is(created)}}
		}
		return v
	}
	related, update := kindSubscription.related(live), write{kind: kindSubscription, before: live, after: wanted}
	if !equality.Semantic.DeepEqual(live.Spec, wanted.Spec) {
		update.done = kindSubscription.is(updated, related)
		return verdict{kindSubscription.is(mismatch, related), []write{update}}
	}
	v := verdict{Condition: s.resolution().About(related)}
	if !equality.Semantic.DeepEqual(live.ObjectMeta, wanted.ObjectMeta) {
		v.writes = []write{update}
	}
	return v
}

// resolution returns the condition for a Subscription that matches the policy, which depends on whether OLM can
// resolve it.
func (s *state) resolution() driver.Condition {
	failed := s.subscription.Status.GetCondition(olm.SubscriptionResolutionFailed)
	last := meta.FindStatusCondition(s.policy.Status.Conditions, driver.Subscription)
	switch {
	case failed.Status != corev1.ConditionTrue:
	case failed.Reason != unsatisfiable:
		return kindSubscription.condition(driver.Bad, reasonOr(failed.Reason, "ResolutionFailed"),
			"OLM cannot resolve the Subscription: %s", failed.Message)
	case s.isNamedIn(failed.Message) || last != nil && last.Reason == unsatisfiable:
		// OLM's message is not copied, because the order of its clauses changes on every attempt.
		return kindSubscription.condition(driver.Bad, unsatisfiable,
			"OLM cannot satisfy the Subscription's constraints; see its ResolutionFailed condition")
	}
	return kindSubscription.is(matches)
}

// isNamedIn reports whether a resolution failure is about this Subscription. OLM copies each failure to every
// Subscription in the namespace.
func (s *state) isNamedIn(message string) bool {
	quote := regexp.QuoteMeta
	pattern := `(subscription|package) (` + quote(s.Name) + `/)?(` +
		quote(s.subscription.Name) + `|` + quote(s.policy.Package()) + `)($|[\s,:])`
	return regexp.MustCompile(pattern).MatchString(message)
}

// reasonOr returns OLM's reason if it is valid as a condition's reason, and otherwise the substitute.
func reasonOr(reason, substitute string) string {
	if valid, _ := regexp.MatchString(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`, reason); valid {
		return reason
	}
	return substitute
}
