package controller_test

import (
	"testing"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
)

func TestAnUpgradeBeyondTheLimitWaitsForAPerson(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("1.0.1"), widget("1.1.0"))
	// With checks that only warn, the limit alone must make the Subscription Manual.
	p := w.policy("widget", "{upgrades: Patch, checks: {mode: warn}}")
	w.awaitHops("widget.v1.0.0", "widget.v1.0.1")
	p.awaitPending("widget.v1.1.0", approval.UpgradeTooLarge)
	status := p.await("a request for approval", func(s v1alpha1.OperatorPolicyStatus) bool {
		return s.Installed == "widget.v1.0.1" && s.Summary == w.expand("widget.v1.1.0 needs approval: upgrades is Patch, "+
			"and it goes from 1.0.1 to 1.1.0; run `opgrade approve $NS/widget --to widget.v1.1.0`")
	})
	if mode := w.subscription("widget").Spec.InstallPlanApproval; mode != olm.ApprovalManual || status.Reason != "UpgradeTooLarge" {
		t.Errorf("the Subscription is %s, and the reason is %s", mode, status.Reason)
	}
	w.run(0, "approve $NS/widget --to widget.v1.1.0 --yes")
	p.awaitInstalled("widget.v1.1.0")
}

func TestAnUpgradeWaitsForItsMinAge(t *testing.T) {
	w := newWorld(t)
	w.publish(widget("1.0.0"), widget("2.0.0"))
	p := w.policy("widget", "minAge: 72h")
	p.awaitInstalled("widget.v1.0.0")
	notBefore := p.awaitPending("widget.v2.0.0", approval.MinAgeNotReached).NotBefore

	// An invalid policy is reported, and does not start the wait again.
	p.change("{versions: ['>=1']}")
	p.await("the reason InvalidPolicy", func(s v1alpha1.OperatorPolicyStatus) bool { return s.Reason == "InvalidPolicy" })
	w.wantText(w.awaitEvent(p.GetName(), "InvalidPolicy").Message, "spec.versions[0]")
	w.wantText(w.run(0, "pending -n $NS"), "InvalidPolicy", "spec.versions[0]")
	p.change("{versions: null, minAge: 73h}")
	if got := p.awaitPending("widget.v2.0.0", approval.MinAgeNotReached).NotBefore; got.Sub(notBefore.Time) != time.Hour {
		t.Errorf("an hour more has moved the end of the wait from %s to %s", notBefore, got)
	}
	p.change("{minAge: 1s}")
	p.awaitInstalled("widget.v2.0.0")
}
