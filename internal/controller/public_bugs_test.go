package controller_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/controller"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// Each test here is a public report of an upgrade that went wrong under OLM or OCM.

// https://github.com/operator-framework/operator-lifecycle-manager/issues/2855
func TestPinningDoesNotBlockTheFirstInstall(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	p := w.policy("widget", "upgradeApproval: None")
	p.awaitInstalled("widget.v1.0.0")
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
}

// https://github.com/operator-framework/operator-lifecycle-manager/issues/1859
func TestAutomaticOperatorDoesNotStallBesideAManualOne(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), gadget("1.0.0"))
	w.policy("widget", "upgradeApproval: None").awaitInstalled("widget.v1.0.0")
	automatic := w.policy("gadget", "checks: {mode: warn}")
	automatic.awaitInstalled("gadget.v1.0.0")
	if mode := w.subscription("gadget").Spec.InstallPlanApproval; mode != olm.ApprovalAutomatic {
		t.Errorf("installPlanApproval = %s, want Automatic", mode)
	}
	w.publish(gadget("2.0.0"))
	automatic.awaitInstalled("gadget.v2.0.0")
}

// https://github.com/operator-framework/operator-lifecycle-manager/issues/2325
func TestApprovingOneOperatorDoesNotUpgradeAnother(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), gadget("1.0.0"))
	pinned := w.policy("widget", "upgradeApproval: None")
	pinned.awaitInstalled("widget.v1.0.0")
	automatic := w.policy("gadget", "{}")
	automatic.awaitInstalled("gadget.v1.0.0")
	w.publish(widget("2.0.0"), gadget("2.0.0"))
	w.wantText(automatic.awaitPending("gadget.v2.0.0", approval.SharedPlan).Message, "widget.v2.0.0", pinned.GetName(), "upgradeApproval is None")

	w.wantText(w.run(2, "approve $NS/gadget --to gadget.v2.0.0 --yes"), "--to widget.v2.0.0")
	w.wantUnapproved("widget.v2.0.0")
	w.run(0, "approve $NS/gadget --to gadget.v2.0.0 --to widget.v2.0.0 --yes")
	pinned.awaitInstalled("widget.v2.0.0")
}

// https://github.com/operator-framework/operator-lifecycle-manager/issues/2341
func TestSwitchingToAutomaticReleasesTheWaitingPlan(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	p := w.policy("widget", "{upgradeApproval: None, checks: {mode: 'off'}}")
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	p.change("{upgradeApproval: Automatic}")
	p.awaitInstalled("widget.v2.0.0")
}

// https://github.com/operator-framework/operator-lifecycle-manager/issues/1871
func TestWaitingPlanDoesNotHideTheCorrectedRelease(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	p := w.policy("widget", "versions: [widget.v3.0.0]")
	p.awaitPending("widget.v2.0.0", approval.VersionNotAllowed)
	w.publish(olmtest.Bundle{Package: "widget", Version: "3.0.0", Replaces: "1.0.0", Skips: []string{"2.0.0"}})
	p.awaitInstalled("widget.v3.0.0")
	if plans := w.plans("widget.v2.0.0"); len(plans) > 0 {
		t.Errorf("the stale plan %s is still there", plans[0].Name)
	}
}

// https://github.com/operator-framework/operator-lifecycle-manager/issues/1762
func TestUpgradeWaitsForItsWindow(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	w.must(err)
	opening := time.Now().Add(2 * time.Hour).Truncate(time.Minute).In(tokyo)
	window := func(at time.Time) string {
		return fmt.Sprintf("{windows: [{schedule: '%d %d * * *', duration: 1h, timeZone: Asia/Tokyo}]}", at.Minute(), at.Hour())
	}
	p := w.policy("widget", window(opening))
	if next := p.awaitPending("widget.v2.0.0", approval.OutsideWindow).NextWindow; next == nil || !next.Time.Equal(opening) {
		t.Errorf("nextWindow = %v, want %v", next, opening)
	}
	p.change(window(opening.Add(-2 * time.Hour)))
	p.awaitInstalled("widget.v2.0.0")
}

// https://github.com/DataDog/datadog-operator/issues/1389
func TestDroppedStoredVersionIsHeld(t *testing.T) {
	w := newWorld(t)
	first, second := widget("1.0.0"), widget("1.1.0")
	first.APIVersions, second.APIVersions = []string{"v1alpha1"}, []string{"v1", "v1alpha1"}
	w.publish(first, second, widget("2.0.0"))
	p := w.policy("widget", "{}")
	w.awaitHops("widget.v1.0.0", "widget.v1.1.0")
	p.awaitInstalled("widget.v1.1.0")
	pending := p.awaitPending("widget.v2.0.0", approval.Held)
	w.wantText(pending.Message, "stored-version", "widgets.$NS.example.com", "v1alpha1")
	w.wantText(pending.Findings[0].Fix, "opgrade instances migrate-storage widgets.$NS.example.com")
	w.createWidget("left", "{}")
	w.run(0, "instances migrate-storage widgets.$NS.example.com --yes --backup-dir "+t.TempDir())
	p.awaitInstalled("widget.v2.0.0")
}

// https://github.com/red-hat-storage/odf-operator/pull/724
func TestPlanWithoutStatusIsNotTouched(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	p := w.policy("widget", "upgradeApproval: None")
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	if w.IsReal() {
		return // OLM would fill the status in at once.
	}
	bare := &olm.InstallPlan{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "bare"},
		Spec:       olm.InstallPlanSpec{Approval: olm.ApprovalManual, ClusterServiceVersionNames: []string{"widget.v2.0.0"}, Generation: 9},
	}
	w.must(w.Client.Create(t.Context(), bare))
	p.awaitCondition("InstallPlanCompliant=True:NoInstallPlansRequiringApproval")
	p.change("{upgradeApproval: Automatic}")
	p.awaitCondition("InstallPlanCompliant=True:NoInstallPlansRequiringApproval")
	w.wantUnapproved("widget.v2.0.0")
	if i := slices.IndexFunc(w.plans("widget.v2.0.0"), func(p olm.InstallPlan) bool { return p.ResourceVersion == bare.ResourceVersion }); i < 0 {
		t.Error("the plan was written to")
	}
}

// https://github.com/openstack-k8s-operators/gitops/pull/80
func TestVersionPastThePinIsNotApproved(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("1.1.0"), widget("2.0.0"))
	p := w.policy("widget", "versions: ['>=1.1.0 <2.0.0']")
	w.awaitHops("widget.v1.0.0", "widget.v1.1.0")
	p.awaitInstalled("widget.v1.1.0")
	p.awaitPending("widget.v2.0.0", approval.VersionNotAllowed)
	w.wantText(w.run(0, "approve $NS/widget --to widget.v1.1.0 --yes"), "already approved")
	w.wantUnapproved("widget.v2.0.0")
}

// https://github.com/openeverest/openeverest/pull/202
func TestRestartChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.home = w.ns
	w.publish(widget("1.0.0"), widget("2.0.0"))
	options := controller.Options{Namespace: w.home, Recheck: recheck / 10}
	stop := start(t, w.config, options)
	p := w.policy("widget", "upgradeApproval: None")
	p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	p.awaitSettled("widget.v1.0.0", "InstallPlanRequiresApproval")
	stop()

	proxy := sandboxtest.NewProxy(t, w.config, nil)
	start(t, proxy.Config, options)
	sandboxtest.Eventually(t, func() error {
		other := func(r sandboxtest.Request) bool { return r.Path != policyPath(p) }
		if passes := len(slices.DeleteFunc(proxy.Requests(), other)); passes < 4 {
			return fmt.Errorf("%d passes so far", passes)
		}
		return nil
	})
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("the restarted controller wrote: %v", writes)
	}
}

func policyPath(p handle) string {
	return fmt.Sprintf("/apis/%s/namespaces/%s/operatorpolicies/%s", p.GetAPIVersion(), p.GetNamespace(), p.GetName())
}

// https://github.com/hpe-storage/csi-driver/issues/322
func TestNewlyRequiredFieldIsHeldUntilTheInstanceHasIt(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0", "owner"))
	p := w.policy("widget", "{}")
	p.awaitInstalled("widget.v1.0.0")
	orphan := w.createWidget("orphan", "{}")
	w.createWidget("owned", "{owner: me}")
	w.publish(olmtest.Bundle{Package: "widget", Version: "2.0.0", Required: []string{"owner"}})
	w.wantFinding(p.awaitPending("widget.v2.0.0", approval.Held), "invalid-instance", "spec.owner", "orphan")
	w.patch(orphan, "spec: {owner: you}")
	p.awaitInstalled("widget.v2.0.0")
}

// https://github.com/openshift/local-storage-operator/issues/503
func TestUnreferencedCSVIsRelinkedUnderEnforceOnly(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"))
	old := w.subscribe("widget", olm.ApprovalAutomatic)
	w.awaitSucceeded("widget.v1.0.0")
	w.must(w.Client.Delete(t.Context(), old))
	w.subscribe("widget", olm.ApprovalManual)

	p := w.policy("widget", "remediationAction: inform")
	p.awaitCondition("SubscriptionCompliant=False:ConstraintsNotSatisfiable")
	if due := p.await("any status", func(v1alpha1.OperatorPolicyStatus) bool { return true }).SubscriptionInterventionTime; due != nil {
		t.Errorf("an inform policy plans to intervene at %v", due)
	}
	p.change("{remediationAction: enforce}")
	p.awaitInstalled("widget.v1.0.0")
	sandboxtest.Eventually(t, func() error {
		if status := w.subscription("widget").Status; status.InstalledCSV != "widget.v1.0.0" {
			return fmt.Errorf("the Subscription is not linked: %+v", status)
		}
		return nil
	})
}

// https://github.com/open-cluster-management-io/config-policy-controller/issues/479
func TestOperatorThatRunsClusterWideGetsNoSecondSubscription(t *testing.T) {
	w := newWorld(t)
	// The package's name is unique to this scenario, because OLM copies the CSV into every other namespace.
	everywhere := olmtest.Bundle{Package: "w" + w.ns[len("test-"):], Version: "1.0.0"}
	w.publish(everywhere)
	w.policy(everywhere.Package, "operatorGroup: null").awaitInstalled(everywhere.Name())

	other := w.world(t)
	other.publish(everywhere)
	if !w.IsReal() {
		copied := w.bundles[0].CSV()
		copied.Namespace, copied.Labels = other.ns, map[string]string{olm.CopiedLabelKey: w.ns}
		w.must(w.Client.Create(t.Context(), copied))
		copied.Status = olm.ClusterServiceVersionStatus{Phase: olm.CSVPhaseSucceeded, Reason: olm.CSVReasonCopied}
		w.must(w.Client.Status().Update(t.Context(), copied))
	}
	other.awaitSucceeded(everywhere.Name())
	other.policy(everywhere.Package, "operatorGroup: null").awaitInstalled(everywhere.Name())
	if made := append(other.names("Subscription"), other.names("OperatorGroup")...); len(made) > 0 {
		t.Errorf("the second policy created %v", made)
	}
}

// https://github.com/open-cluster-management-io/config-policy-controller/issues/489
func TestSecondPolicyCannotRescopeASharedGroup(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), gadget("1.0.0"))
	first := w.policy("widget", "operatorGroup: null")
	first.awaitCondition("OperatorGroupCompliant=True:OperatorGroupMatches")
	name := w.names("OperatorGroup")[0]
	second := w.policy("gadget", "operatorGroup: {name: "+name+"}")
	w.wantText(second.awaitCondition("OperatorGroupCompliant=False:OperatorGroupMismatch").Message, first.GetName())
	var group operatorsv1.OperatorGroup
	w.must(w.Client.Get(t.Context(), client.ObjectKey{Namespace: w.ns, Name: name}, &group))
	if len(group.Spec.TargetNamespaces) > 0 || slices.Contains(w.names("Subscription"), "gadget") {
		t.Errorf("targetNamespaces = %v, and the Subscriptions are %v", group.Spec.TargetNamespaces, w.names("Subscription"))
	}
	w.must(w.Client.Delete(t.Context(), first.Object))
	second.awaitCondition("OperatorGroupCompliant=True:OperatorGroupMatches")
}

// https://github.com/operator-framework/operator-controller/issues/366
func TestNoFurtherHopAfterOneThatHasNotSucceeded(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), olmtest.Bundle{Package: "widget", Version: "2.0.0", Broken: true}, widget("3.0.0"))
	p := w.policy("widget", "{}")
	w.awaitHops("widget.v1.0.0", "widget.v2.0.0")
	status := p.await("2.0.0 unavailable", func(s v1alpha1.OperatorPolicyStatus) bool {
		return slices.ContainsFunc(s.Conditions, func(c metav1.Condition) bool {
			return c.Reason == "DeploymentsUnavailable" && s.Installed != "" && slices.Contains(w.names("ClusterServiceVersion"), "widget.v2.0.0")
		})
	})
	if status.Installed != "widget.v1.0.0" || status.Compliant != v1alpha1.NonCompliant {
		t.Errorf("installed = %s and compliant = %s, want the last good version and NonCompliant", status.Installed, status.Compliant)
	}
	if slices.ContainsFunc(w.plans("widget.v3.0.0"), func(p olm.InstallPlan) bool { return p.Spec.Approved }) {
		t.Error("3.0.0 is approved")
	}
}
