package olmtest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// choice is a bundle that the resolver has chosen to install. Its subscription is nil if it is a new dependency.
type choice struct {
	Bundle
	catalog      client.ObjectKey
	subscription *olm.Subscription
}

// resolve imitates OLM's resolver: it updates the Subscriptions' status, and creates an InstallPlan if one can
// upgrade.
func (n *namespace) resolve(ctx context.Context) error {
	before := n.subscriptions.DeepCopy()
	allWaiting := true
	for i := range n.subscriptions.Items {
		sub := &n.subscriptions.Items[i]
		n.follow(&sub.Status)
		allWaiting = allWaiting && sub.Status.State == olm.SubscriptionStateUpgradePending
	}
	// Like OLM, the double does not resolve while every Subscription waits, and so misses new bundles in the catalog.
	if !allWaiting {
		choices, failure := n.choose()
		for i := range n.subscriptions.Items {
			status := &n.subscriptions.Items[i].Status
			if status.RemoveConditions(olm.SubscriptionResolutionFailed); failure != "" {
				status.SetCondition(olm.SubscriptionCondition{
					Type: olm.SubscriptionResolutionFailed, Status: corev1.ConditionTrue, Reason: "ConstraintsNotSatisfiable", Message: failure,
				})
			}
		}
		moves := func(c choice) bool { return c.subscription != nil && c.subscription.Status.CurrentCSV != c.Name() }
		if slices.ContainsFunc(choices, moves) {
			if err := n.propose(ctx, choices); err != nil {
				return err
			}
		}
	}
	for i := range n.subscriptions.Items {
		if sub := &n.subscriptions.Items[i]; !equality.Semantic.DeepEqual(sub.Status, before.Items[i].Status) {
			sub.Status.LastUpdated = metav1.Now()
			if err := n.Status().Patch(ctx, sub, client.MergeFrom(&before.Items[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow updates a Subscription's status when its CSV appears, in any phase, or when its waiting InstallPlan is
// deleted.
func (n *namespace) follow(status *olm.SubscriptionStatus) {
	hasPlan := slices.ContainsFunc(n.plans.Items, func(p olm.InstallPlan) bool {
		return status.InstallPlanRef != nil && p.Name == status.InstallPlanRef.Name
	})
	switch {
	case n.csv(status.CurrentCSV) != nil:
		status.InstalledCSV, status.State = status.CurrentCSV, olm.SubscriptionStateAtLatest
	case status.State == olm.SubscriptionStateUpgradePending && !hasPlan:
		status.InstallPlanRef, status.CurrentCSV, status.State = nil, "", olm.SubscriptionStateNone
	}
}

// choose returns each Subscription's next bundle and their dependencies, or why there is no solution.
func (n *namespace) choose() (choices []choice, failure string) {
	subscribed := map[string]bool{}
	for i := range n.subscriptions.Items {
		sub := &n.subscriptions.Items[i]
		subscribed[sub.Spec.Package] = true
		catalog := client.ObjectKey{Namespace: sub.Spec.CatalogSourceNamespace, Name: sub.Spec.CatalogSource}
		next, found := successor(n.bundles(catalog), sub)
		for _, csv := range n.csvs.Items {
			if strings.HasPrefix(csv.Name, sub.Spec.Package+".") && csv.Name != sub.Status.InstalledCSV && csv.Labels[olm.CopiedLabelKey] == "" {
				return nil, fmt.Sprintf("constraints not satisfiable: subscription %s exists, clusterserviceversion %s exists and is not referenced by a subscription", sub.Name, csv.Name)
			}
		}
		if found {
			choices = append(choices, choice{next, catalog, sub})
		} else if sub.Status.InstalledCSV == "" {
			return nil, fmt.Sprintf("constraints not satisfiable: no operators found in package %s in the catalog referenced by subscription %s", sub.Spec.Package, sub.Name)
		}
	}
	for i := 0; i < len(choices); i++ {
		if c := choices[i]; c.Requires != "" && !subscribed[c.Requires] {
			subscribed[c.Requires] = true
			choices = append(choices, choice{Bundle: heads(n.bundles(c.catalog))[c.Requires], catalog: c.catalog})
		}
	}
	return choices, ""
}

// successor returns the newest bundle that the Subscription can install or upgrade to.
func successor(bundles []Bundle, sub *olm.Subscription) (Bundle, bool) {
	installed := sub.Status.InstalledCSV
	for _, b := range slices.Backward(bundles) {
		follows := slices.ContainsFunc(append([]string{b.Replaces}, b.Skips...), func(version string) bool { return b.nameOf(version) == installed })
		starts := sub.Spec.StartingCSV == "" || sub.Spec.StartingCSV == b.Name()
		if b.Package == sub.Spec.Package && (installed == "" && starts || installed != "" && follows) {
			return b, true
		}
	}
	return Bundle{}, false
}

// propose creates an InstallPlan and then writes its status, in two requests as OLM does. The InstallPlan needs
// approval if any Subscription in the namespace is Manual.
func (n *namespace) propose(ctx context.Context, choices []choice) error {
	plan := &olm.InstallPlan{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.name, GenerateName: "install-"},
		Spec:       olm.InstallPlanSpec{Approval: olm.ApprovalAutomatic, Approved: true},
	}
	for _, other := range n.plans.Items {
		plan.Spec.Generation = max(plan.Spec.Generation, other.Spec.Generation)
	}
	for _, sub := range n.subscriptions.Items {
		plan.Spec.Generation = max(plan.Spec.Generation, sub.Status.InstallPlanGeneration)
		if sub.GetInstallPlanApproval() == olm.ApprovalManual {
			plan.Spec.Approval, plan.Spec.Approved = olm.ApprovalManual, false
		}
	}
	plan.Spec.Generation++
	for _, c := range choices {
		plan.Spec.ClusterServiceVersionNames = append(plan.Spec.ClusterServiceVersionNames, c.Name())
	}
	steps, err := n.steps(ctx, choices)
	if err == nil {
		err = n.Create(ctx, plan)
	}
	if err != nil {
		return err
	}
	plan.Status = olm.InstallPlanStatus{Phase: olm.InstallPlanPhaseRequiresApproval, CatalogSources: []string{choices[0].catalog.Name}, Plan: steps}
	if plan.Spec.Approved {
		plan.Status.Phase = olm.InstallPlanPhaseInstalling
	}
	for _, c := range choices {
		if sub := c.subscription; sub != nil && sub.Status.CurrentCSV != c.Name() {
			sub.Status.CurrentCSV, sub.Status.State, sub.Status.InstallPlanGeneration = c.Name(), olm.SubscriptionStateUpgradePending, plan.Spec.Generation
			sub.Status.InstallPlanRef = &corev1.ObjectReference{Kind: olm.InstallPlanKind, Namespace: n.name, Name: plan.Name, UID: plan.UID}
		}
	}
	return n.Status().Update(ctx, plan)
}
