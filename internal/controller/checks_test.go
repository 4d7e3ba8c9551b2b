package controller_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// wantFinding checks that the most severe finding blocks, and that it names the field and only the given Widget.
func (w *world) wantFinding(pending *v1alpha1.PendingUpgrade, check, path, instance string) {
	w.t.Helper()
	f := pending.Findings[0]
	want := v1alpha1.Finding{
		ID: f.ID, Check: check, Severity: "block", Path: path, Count: 1, Message: f.Message, Details: f.Details, Fix: f.Fix,
		Objects: []v1alpha1.ObjectID{{Group: w.ns + ".example.com", Kind: "Widget", Namespace: w.ns, Name: instance}},
	}
	if diff := cmp.Diff(want, f); diff != "" {
		w.t.Errorf("finding (-want +got):\n%s", diff)
	}
	w.wantText(pending.Message, check, path, "Widget/$NS/"+instance)
}

func TestErasedFieldIsHeldUntilTheInstanceIsFixed(t *testing.T) {
	t.Parallel()
	for _, unpacked := range []bool{false, true} {
		t.Run(fmt.Sprint("unpacked=", unpacked), func(t *testing.T) {
			w := newWorld(t)
			w.publish(widget("1.0.0", "colour", "size"))
			p := w.policy("widget", "{}")
			p.awaitInstalled("widget.v1.0.0")
			left := w.createWidget("left", "{colour: red}")
			w.createWidget("right", "{size: big}")
			w.publish(olmtest.Bundle{Package: "widget", Version: "2.0.0", Fields: []string{"size"}, Unpacked: unpacked})

			w.wantFinding(p.awaitPending("widget.v2.0.0", approval.Held), "data-loss", "spec.colour", "left")
			event := w.awaitEvent(p.GetName(), "UpgradeHeld")
			w.wantText(event.Type+" "+event.Message, corev1.EventTypeWarning, "spec.colour", "Widget/$NS/left")
			w.wantText(w.run(0, "pending -n $NS"), "$NS/widget", p.GetName(), "Held", "spec.colour", "Widget/$NS/left")

			w.patch(left, "spec: {colour: null}")
			if status := p.awaitInstalled("widget.v2.0.0"); status.Pending != nil {
				t.Errorf("still pending: %+v", status.Pending)
			}
		})
	}
}

func TestOCMPolicyOnlyWarnsUnlessAnnotated(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "colour"))
	p := w.policyIn(policy.OCM, "widget", "annotations: {opgrade.dev/checks: enforce}", "versions: ['widget.v1.0.0, widget.v2.0.0']")
	p.awaitInstalled("widget.v1.0.0")
	w.createWidget("left", "{colour: red}")
	w.publish(widget("2.0.0", "size"))
	w.wantFinding(p.awaitPending("widget.v2.0.0", approval.Held), "data-loss", "spec.colour", "left")

	w.patch(p.Object, "metadata: {annotations: null}")
	p.awaitInstalled("widget.v2.0.0")
	w.wantText(w.awaitEvent(p.GetName(), "UpgradeApproved").Message, "widget.v2.0.0 is approved, with warnings", "spec.colour")
}

func TestDeniedPermissionsHoldUntilAccepted(t *testing.T) {
	w := newWorld(t)
	greedy := widget("2.0.0")
	greedy.Rules = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"list"}}}
	w.publish(widget("1.0.0"), widget("1.1.0"), greedy)
	p := w.policy("widget", "checks: {deny: [permissions]}")
	w.awaitHops("widget.v1.0.0", "widget.v1.1.0")
	pending := p.awaitPending("widget.v2.0.0", approval.Held)
	w.wantText(pending.Message, "permissions", "ServiceAccount/$NS/widget-operator", "secrets")
	p.change(fmt.Sprintf("{checks: {accept: [%q]}}", pending.Findings[0].ID))
	p.awaitInstalled("widget.v2.0.0")
}

// A policy in inform mode changes nothing, so its upgradeApproval: None does not hold up a shared plan either.
func TestAutomaticNeighbourWithoutEnforcedPolicyIsLetThrough(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), gadget("1.0.0"))
	w.subscribe("gadget", olm.ApprovalAutomatic)
	w.policy("gadget", "{remediationAction: inform, upgradeApproval: None}").awaitInstalled("gadget.v1.0.0")
	p := w.policy("widget", "{}")
	p.awaitInstalled("widget.v1.0.0")
	w.publish(widget("2.0.0"), gadget("2.0.0"))
	p.awaitInstalled("widget.v2.0.0")
	w.awaitSucceeded("gadget.v2.0.0")
}

func TestManualNeighbourWithoutPolicyBlocksAndIsNamed(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), gadget("1.0.0"))
	w.subscribe("gadget", olm.ApprovalManual)
	w.awaitOffer("gadget", "gadget.v1.0.0")
	p := w.policy("widget", "{}")
	w.wantText(p.awaitPending("widget.v1.0.0", approval.SharedPlan).Message, "gadget.v1.0.0")

	w.policy("gadget", "{}").awaitInstalled("gadget.v1.0.0")
	for _, plan := range w.plans("gadget.v1.0.0") {
		if superseded := len(plan.Spec.ClusterServiceVersionNames) == 1; plan.Spec.Approved == superseded {
			t.Errorf("the plan for %v: approved = %v", plan.Spec.ClusterServiceVersionNames, plan.Spec.Approved)
		}
	}
}

func TestDependencyIsInstalledAndItsSubscriptionAdopted(t *testing.T) {
	w := newWorld(t)
	w.publish(olmtest.Bundle{Package: "widget", Version: "1.0.0", Requires: "gadget"}, gadget("1.0.0"))
	w.policy("widget", "versions: [widget.v1.0.0]").awaitInstalled("widget.v1.0.0")
	w.awaitSucceeded("gadget.v1.0.0")
	w.policy("gadget", "{}").awaitInstalled("gadget.v1.0.0")
	if subscriptions := w.names("Subscription"); len(subscriptions) != 2 {
		t.Errorf("the Subscriptions are %v, want one for each operator", subscriptions)
	}
}

func TestFailedPlanIsReportedAndNotRetried(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"))
	p := w.policy("widget", "checks: {mode: warn}")
	p.awaitInstalled("widget.v1.0.0")
	w.createWidget("orphan", "{}")
	w.publish(olmtest.Bundle{Package: "widget", Version: "2.0.0", Required: []string{"owner"}})
	w.wantText(p.awaitCondition("InstallPlanCompliant=False:InstallPlanFailed").Message, "nothing was rolled back")
	status := p.await("a failure", func(s v1alpha1.OperatorPolicyStatus) bool { return s.Failed != nil })
	if status.Failed.CSV != "widget.v2.0.0" || status.Installed != "widget.v1.0.0" {
		t.Errorf("failed = %+v, installed = %s", status.Failed, status.Installed)
	}
	w.awaitEvent(p.GetName(), "UpgradeFailed")
}
