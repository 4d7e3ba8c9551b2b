package approval

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
)

func (h Hop) between(from, to string) Hop { h.FromVersion, h.Version = from, to; return h }

// seen returns the rules with a record that the CSV was first on offer some hours before noon.
func (r *Rules) seen(csv string, hours int) *Rules {
	first := metav1.NewTime(noon().Add(-time.Duration(hours) * time.Hour))
	r.Offered = append(r.Offered, v1alpha1.OfferedCSV{CSV: csv, FirstSeen: first})
	return r
}

func TestUpgradesLimit(t *testing.T) {
	for _, test := range []struct {
		limit, from, to string
		want            Reason
	}{
		{limit: "Patch", from: "1.2.3", to: "1.2.9", want: Approved},
		{limit: "Patch", from: "1.2.3", to: "1.2.3+rebuild", want: Approved},
		{limit: "Patch", from: "1.2.3", to: "1.3.0", want: UpgradeTooLarge},
		{limit: "Patch", from: "1.2.3", to: "1.3.0-rc.1", want: UpgradeTooLarge},
		{limit: "Patch", from: "1.2.3", to: "2.2.3", want: UpgradeTooLarge},
		{limit: "Minor", from: "1.2.3", to: "1.9.0", want: Approved},
		{limit: "Minor", from: "0.2.3", to: "0.3.0", want: Approved},
		{limit: "Minor", from: "1.2.3", to: "2.0.0-rc.1", want: UpgradeTooLarge},
		{limit: "Minor", from: "", to: "0.1.0", want: UpgradeTooLarge},
		{limit: "Minor", from: "0.1.0", to: "", want: UpgradeTooLarge},
		{limit: "Any", from: "", to: "9.0.0", want: Approved},
	} {
		got := Decide(*rules("upgrades: " + test.limit), waiting(upgrade("a").between(test.from, test.to)), noon())
		if got.Reason != test.want {
			t.Errorf("%+v: got %s (%s)", test, got.Reason, got.Message)
		}
	}
}

func TestMinAge(t *testing.T) {
	const threeDays = "minAge: 72h"
	a, b := upgrade("a"), upgrade("b")
	b.Rules = rules(threeDays).seen("b.v2", 1)
	later := func(hours int) time.Time { return noon().Add(time.Duration(hours) * time.Hour) }
	for _, test := range []struct {
		name                  string
		rules                 *Rules
		offer                 Offer
		want                  Reason
		notBefore, nextWindow time.Time
	}{
		{name: "never seen", rules: rules(threeDays), offer: waiting(a), want: MinAgeNotReached, notBefore: later(72)},
		{
			name: "too new", rules: rules(threeDays).seen("a.v2", 71), offer: waiting(a),
			want: MinAgeNotReached, notBefore: later(1),
		},
		{name: "just old enough", rules: rules(threeDays).seen("a.v2", 72), offer: waiting(a), want: Approved},
		{
			name: "another CSV is old enough", rules: rules(threeDays).seen("a.v3", 99), offer: waiting(a),
			want: MinAgeNotReached, notBefore: later(72),
		},
		{name: "a record from the future without minAge", rules: rules().seen("a.v2", -1), offer: waiting(a), want: Approved},
		{name: "first install", rules: rules(threeDays, "upgrades: Patch"), offer: waiting(install("a")), want: Approved},
		{
			name: "approved by a person", rules: new(rules(threeDays, "upgrades: Patch").Granted(nil)), offer: waiting(a),
			want: Approved,
		},
		{name: "neighbour", rules: rules(), offer: waiting(a, b), want: SharedPlan, notBefore: later(71)},
		{
			name: "the window after the wait", rules: rules(threeDays, atNight), offer: waiting(a), want: MinAgeNotReached,
			notBefore: later(72), nextWindow: time.Date(2026, 6, 5, 2, 0, 0, 0, time.UTC),
		},
	} {
		got := Decide(*test.rules, test.offer, noon())
		if got.Reason != test.want || !got.NotBefore.Equal(test.notBefore) || !got.NextWindow.Equal(test.nextWindow) {
			t.Errorf("%s: got %+v", test.name, got)
		}
	}
}

func TestApprovalIsAskedForOnlyIfItWouldHelp(t *testing.T) {
	a := upgrade("a").between("1.0.0", "2.0.0")
	for _, test := range []struct {
		name  string
		rules *Rules
		offer Offer
		want  bool
	}{
		{name: "None", rules: rules(none), offer: waiting(a), want: true},
		{name: "None, with a warning", rules: rules(none), offer: waiting(a.with(check.Permissions, check.Warn)), want: true},
		{name: "too large", rules: rules("upgrades: Minor", "minAge: 1h"), offer: waiting(a), want: true},
		{name: "rolled back", rules: rules(), offer: waiting(a.rolledBack()), want: true},
		{name: "None, but blocked", rules: rules(none), offer: waiting(a.with(check.DataLoss, check.Block))},
		{name: "None, but unsettled", rules: rules(none), offer: waiting(a.unsettled())},
		{name: "held", rules: rules(), offer: waiting(a.with(check.DataLoss, check.Block))},
		{name: "too new", rules: rules("minAge: 1h"), offer: waiting(a)},
		{name: "outside the window", rules: rules(atNight), offer: waiting(a)},
		{name: "pinned", rules: rules("versions: [a.v1]"), offer: waiting(a)},
		{name: "inform", rules: rules(inform), offer: waiting(a)},
		{name: "superseded", rules: rules(none), offer: Offer{State: StateSuperseded, Hop: a}},
	} {
		got := Decide(*test.rules, test.offer, noon())
		if got.Approve() || got.NeedsApproval != test.want || strings.Contains(got.Message, "approval") != test.want {
			t.Errorf("%s: got %+v", test.name, got)
		}
	}
}
