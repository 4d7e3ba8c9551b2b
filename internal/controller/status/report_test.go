package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

func newPolicy(rules approval.Rules) *policy.Policy {
	rules.Enforce = true
	return &policy.Policy{Object: &kube.Object{}, Rules: rules, Spec: v1alpha1.OperatorPolicySpec{
		Subscription: v1alpha1.Subscription{Name: "a", Namespace: "ns"}, Catalog: &v1alpha1.Catalog{},
	}}
}

// pass decides on a report at the given hour, stores the policy's new status, and returns the reasons of its Events.
func pass(p *policy.Policy, hour int, r Report) (reasons []string) {
	r.Policy, r.Decided = p, time.Date(2026, 6, 1, hour, 0, 0, 0, time.UTC)
	if r.Invalid == nil && !r.Unobserved {
		r.Decision = approval.Decide(p.Rules, r.Offer.Offer, r.Decided)
	}
	before := p.Status
	p.Status = r.Status(r.Decided)
	p.Rules.Offered = p.Status.Offered
	for _, e := range Events(p, before) {
		reasons = append(reasons, e.Reason)
	}
	return reasons
}

// offering returns the report of an operator that runs one CSV and could be upgraded to the others, in their order.
func offering(installed string, newer ...string) (r Report) {
	r.Installed, r.Newer = installed, newer
	if len(newer) > 0 {
		r.Offer.State, r.Offer.Hop = approval.StateWaiting, approval.Hop{From: installed, To: newer[0]}
	}
	return r
}

func (r Report) blocked() Report {
	r.Offer.Hop.Findings = []check.Finding{{Check: check.DataLoss, Severity: check.Block, Message: "a field is dropped"}}
	return r
}

func (r Report) failed(message string) Report {
	r.Failed = &v1alpha1.FailedUpgrade{CSV: "a.v2", Message: message}
	return r
}

func (r Report) unreachable() Report {
	r.Replace(driver.CheckCatalog(newPolicy(approval.Rules{}), errors.New("connection refused")))
	return r
}

func TestSummaryAndEvents(t *testing.T) {
	manual := approval.Rules{Manual: true}
	for _, test := range []struct {
		name         string
		rules        approval.Rules
		report       Report
		reason, says string
		events       []string
	}{
		{name: "idle", report: offering("a.v1"), reason: "UpToDate", says: "a.v1 is installed"},
		{name: "approved", report: offering("a.v1", "a.v2"), reason: "Installing", says: "a.v2 is being installed"},
		{
			name: "manual", rules: manual, report: offering("a.v1", "a.v2"), reason: "ApprovalRequired",
			says: "a.v2 needs approval: upgradeApproval is None; run `opgrade approve ns/a --to a.v2`",
		},
		{
			name: "manual and blocked", rules: manual, report: offering("a.v1", "a.v2").blocked(), reason: "ApprovalRequired",
			says: "a field is dropped; `opgrade pending`", events: []string{"UpgradeHeld"},
		},
		{
			name: "failed", report: offering("a.v1").failed("no\nroom\x1b" + strings.Repeat("é", 999) + "; it was rolled back"),
			reason: UpgradeFailed, says: "é; it was rolled back; see `opgrade history a`", events: []string{UpgradeFailed},
		},
		{
			name: "failed, with a fix on offer", rules: manual, report: offering("a.v1", "a.v3").failed("no room"),
			reason: UpgradeFailed, says: "a.v2 failed, and a.v3 needs approval", events: []string{UpgradeFailed},
		},
		{
			name: "invalid", report: Report{Invalid: errors.New("spec.versions[0]: wrong")}, reason: InvalidPolicy,
			says: "spec.versions[0]: wrong; correct the policy", events: []string{InvalidPolicy},
		},
		{
			name: "unreachable", report: offering("a.v1").unreachable(), reason: CatalogUnavailable,
			says: "connection refused; check spec.catalog", events: []string{CatalogUnavailable},
		},
		{name: "error", report: Report{Err: errors.New("forbidden"), Unobserved: true}, reason: "Error", says: "forbidden"},
	} {
		p := newPolicy(test.rules)
		events := pass(p, 0, test.report)
		s := p.Status
		if s.Reason != test.reason || !strings.Contains(s.Summary, test.says) || strings.ContainsAny(s.Summary, "\n\x1b") ||
			!slices.Equal(events, test.events) {
			t.Errorf("%s: got %s, %q and the events %v", test.name, s.Reason, s.Summary, events)
		}
		if again := pass(p, 1, test.report); len(again) > 0 || !cmp.Equal(s, p.Status) {
			t.Errorf("%s: a second pass has the events %v, and changes %s", test.name, again, cmp.Diff(s, p.Status))
		}
	}
}

func TestOfferedKeepsItsTimesUntilTheUpgrade(t *testing.T) {
	p := newPolicy(approval.Rules{MinAge: 10 * time.Hour})
	for hour, step := range []struct {
		name   string
		report Report
		// want has each CSV with the hour at which it was first seen.
		want string
	}{
		{name: "first seen", report: offering("v1", "v2"), want: "v2@0"},
		{name: "a newer release", report: offering("v1", "v2", "v3"), want: "v2@0 v3@1"},
		{name: "invalid", report: Report{Invalid: errors.New("wrong")}, want: "v2@0 v3@1"},
		{name: "error", report: Report{Err: errors.New("forbidden"), Unobserved: true}, want: "v2@0 v3@1"},
		{name: "unreachable", report: offering("v1").unreachable(), want: "v2@0 v3@1"},
		{name: "first hop", report: offering("v2", "v3"), want: "v3@1"},
		{name: "last hop", report: offering("v3")},
	} {
		pass(p, hour, step.report)
		var got []string
		for _, o := range p.Status.Offered {
			got = append(got, fmt.Sprintf("%s@%d", o.CSV, o.FirstSeen.Hour()))
		}
		if strings.Join(got, " ") != step.want {
			t.Errorf("%s: got %v, want %s", step.name, got, step.want)
		}
	}
}
