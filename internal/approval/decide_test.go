package approval

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

const (
	inform   = "remediationAction: inform"
	none     = "upgradeApproval: None"
	atNight  = "windows: [{schedule: '0 2 * * *', duration: 1h}]"
	atNoon   = "windows: [{schedule: '0 12 * * *', duration: 1h}]"
	unwanted = "complianceType: mustnothave"
	invalid  = "versions: ['>= one']"
)

func noon() time.Time { return time.Date(2026, 6, 1, 12, 30, 0, 0, time.UTC) }

// rules returns the Rules of an enforced musthave policy with these lines in its spec.
func rules(lines ...string) *Rules {
	spec := v1alpha1.OperatorPolicySpec{RemediationAction: v1alpha1.RemediationEnforce, ComplianceType: v1alpha1.MustHave}
	if err := yaml.UnmarshalStrict([]byte(strings.Join(lines, "\n")), &spec); err != nil {
		panic(err)
	}
	r, _ := NewRules("theirs", spec)
	return &r
}

func install(pkg string) Hop { return Hop{Package: pkg, To: pkg + ".v1", Version: "1.0.0"} }

func upgrade(pkg string) Hop {
	return Hop{Package: pkg, From: pkg + ".v1", To: pkg + ".v2", Version: "2.0.0"}
}

func (h Hop) under(lines ...string) Hop { h.Rules = rules(lines...); return h }
func (h Hop) automatic() Hop            { h.Automatic = true; return h }
func (h Hop) unsettled() Hop            { h.Unsettled = true; return h }
func (h Hop) rolledBack() Hop           { h.RolledBack = true; return h }
func (h Hop) needs(csvs ...string) Hop  { h.Requires = csvs; return h }

func (h Hop) with(name check.Name, severity check.Severity) Hop {
	h.Findings = []check.Finding{{
		ID: check.NewID(name, h.Package), Check: name, Severity: severity, Path: "spec.colour", Message: "something happens",
		Count: 1, Objects: []kube.ID{{Kind: "Widget", Namespace: "shop", Name: "left"}},
	}}
	return h
}

func waiting(own Hop, others ...Hop) Offer {
	return Offer{State: StateWaiting, Hop: own, Others: others}
}

func TestDecide(t *testing.T) {
	a, b, c := upgrade("a"), upgrade("b"), install("c")
	in := func(state State) Offer { return Offer{State: state, Hop: a} }
	for _, test := range []struct {
		name  string
		rules *Rules
		offer Offer
		want  Reason
		says  string
	}{
		// These cases follow Open Cluster Management's approval table, row by row.
		{"1 invalid", rules(invalid), waiting(install("a")), InvalidPolicy, ""},
		{"2 mustnothave", rules(unwanted), waiting(install("a")), NotApplicable, ""},
		{"2 mustnothave, Automatic", rules(unwanted, "upgradeApproval: Automatic"), waiting(a), NotApplicable, ""},
		{"no plan", rules(), Offer{}, NoPlan, ""},
		{"3 installing", rules(), in(StateInstalling), Installing, ""},
		{"4 failed", rules(), in(StateFailed), Failed, ""},
		{"5 complete, or without a status", rules(), in(StateIdle), NothingToApprove, ""},
		{"6 already approved", rules(none), in(StateApproved), AlreadyApproved, ""},
		{"7 inform, first install", rules(inform), waiting(install("a")), InformOnly, ""},
		{"7 inform, upgrade", rules(inform), waiting(a), InformOnly, ""},
		{"8 None, upgrade", rules(none), waiting(a), ApprovalRequired, "None"},
		{"8 None, upgrade to a listed version", rules(none, "versions: [a.v2]"), waiting(a), ApprovalRequired, ""},
		{"9 None, first install", rules(none), waiting(install("a")), Approved, ""},
		{"9 Automatic, first install", rules("upgradeApproval: Automatic"), waiting(install("a")), Approved, ""},
		{"10 Automatic, upgrade", rules("upgradeApproval: Automatic"), waiting(a), Approved, ""},
		{"10 unset, upgrade", rules(), waiting(a), Approved, ""},
		{"10 capitalised Enforce", rules("remediationAction: Enforce"), waiting(a), Approved, ""},
		{"11 upgrade not listed", rules("versions: [a.v1]"), waiting(a), VersionNotAllowed, ""},
		{"11 first install not listed", rules("versions: [a.v0]"), waiting(install("a")), VersionNotAllowed, ""},
		{"11 uncovered CSV", rules(), waiting(a, b), SharedPlan, "b.v2"},

		{"listed by name", rules("versions: [a.v2]"), waiting(a), Approved, ""},
		{"listed by range", rules("versions: ['>=1.1.0 <3.0.0']"), waiting(a), Approved, ""},
		{"outside the range", rules("versions: ['<2.0.0']"), waiting(a), VersionNotAllowed, ""},
		{"blank versions allow nothing", rules("versions: ['']"), waiting(install("a")), VersionNotAllowed, ""},
		{"startingCSV need not be listed", rules("versions: [a.v9]", "subscription: {name: a, startingCSV: a.v1}"), waiting(install("a")), Approved, ""},
		{"startingCSV caps nothing", rules("subscription: {name: a, startingCSV: a.v1}"), waiting(a), Approved, ""},

		{"superseded", rules(), in(StateSuperseded), Superseded, ""},
		{"last hop not succeeded", rules(), waiting(a.unsettled()), PreviousNotSucceeded, "a.v1"},
		{"rolled back by hand", rules(), waiting(a.rolledBack()), RolledBack, "rolled back by hand"},
		{"a person's approval lifts None, versions and windows", new(rules(none, atNight, "versions: [a.v1]").Granted(nil)), waiting(a), Approved, ""},
		{"but no block", new(rules().Granted(nil)), waiting(a.with(check.DataLoss, check.Block)), Held, ""},
		{"unless they accepted it", new(rules().Granted([]string{"data-loss:a"})), waiting(a.with(check.DataLoss, check.Block)), Approved, ""},

		{"window closed", rules(atNight), waiting(a), OutsideWindow, "2026-06-02T02:00:00Z"},
		{"window open", rules(atNoon), waiting(a), Approved, ""},
		{"window does not hold a first install", rules(atNight), waiting(install("a")), Approved, ""},

		{"block", rules(), waiting(a.with(check.DataLoss, check.Block)), Held, "at spec.colour (Widget/shop/left)"},
		{"block on a first install", rules(), waiting(install("a").with(check.DataLoss, check.Block)), Held, ""},
		{"block under None is told too", rules(none), waiting(a.with(check.DataLoss, check.Block)), ApprovalRequired, "data-loss"},
		{"block, mode warn", rules("checks: {mode: warn}"), waiting(a.with(check.DataLoss, check.Block)), Approved, ""},
		{"block, mode off", rules("checks: {mode: 'off'}"), waiting(a.with(check.DataLoss, check.Block)), Approved, ""},
		{"block accepted by check", rules("checks: {accept: [stored-version]}"), waiting(a.with(check.StoredVersion, check.Block)), Approved, ""},
		{"block accepted by ID", rules("checks: {accept: ['stored-version:a']}"), waiting(a.with(check.StoredVersion, check.Block)), Approved, ""},
		{"another ID accepted", rules("checks: {accept: ['stored-version:b']}"), waiting(a.with(check.StoredVersion, check.Block)), Held, ""},
		{"data-loss cannot be accepted", rules("checks: {accept: ['data-loss:a']}"), waiting(a.with(check.DataLoss, check.Block)), InvalidPolicy, ""},
		{"warning", rules(), waiting(a.with(check.Permissions, check.Warn)), Approved, ""},
		{"warning denied", rules("checks: {deny: [permissions]}"), waiting(a.with(check.Permissions, check.Warn)), Held, ""},

		{"neighbour's policy allows", rules(), waiting(a, b.under()), Approved, ""},
		{"neighbour's None allows its first install", rules(), waiting(a, c.under(none)), Approved, ""},
		{"neighbour's None", rules(), waiting(a, b.under(none)), SharedPlan, "b.v2 (policy theirs: upgradeApproval is None)"},
		{"neighbour's versions", rules(), waiting(a, b.under("versions: [b.v1]")), SharedPlan, "versions"},
		{"neighbour's window", rules(), waiting(a, b.under(atNight)), SharedPlan, "window"},
		{"neighbour's policy is invalid", rules(), waiting(a, b.under(invalid)), SharedPlan, "invalid"},
		{"neighbour's policy is mustnothave", rules(), waiting(a, c.under(unwanted)), SharedPlan, "mustnothave"},
		{"neighbour's checks", rules("checks: {mode: 'off'}"), waiting(a, b.under().with(check.DataLoss, check.Block)), SharedPlan, "data-loss"},
		{"neighbour's laxer checks", rules(), waiting(a, b.under("checks: {mode: warn}").with(check.DataLoss, check.Block)), Approved, ""},
		{"neighbour is Automatic", rules(), waiting(a, b.automatic()), Approved, ""},
		{"neighbour is Automatic, but its policy refuses", rules(), waiting(a, b.automatic().under(none)), SharedPlan, ""},
		{"neighbour is Automatic, but loses data", rules(), waiting(a, b.automatic().with(check.DataLoss, check.Block)), SharedPlan, "data-loss"},
		{"neighbour is Automatic, but unsettled", rules(), waiting(a, b.automatic().unsettled()), SharedPlan, "b.v1 has not succeeded"},
		{"the strictest policy checks a neighbour", rules("checks: {mode: warn}"), waiting(a, c.under(), b.automatic().with(check.DataLoss, check.Block)), SharedPlan, ""},
		{"dependency", rules("versions: [a.v2]"), waiting(a.needs("c.v1"), c), Approved, ""},
		{"dependency of a dependency", rules(), waiting(a.needs("b.v2"), c, b.needs("c.v1")), Approved, ""},
		{"dependency of an Automatic neighbour", rules(), waiting(a, c, b.automatic().needs("c.v1")), Approved, ""},
		{"dependencies in a cycle", rules(), waiting(a.needs("b.v2"), b.needs("a.v2", "c.v1"), c.needs("b.v2")), Approved, ""},
		{"a cycle that nobody asked for", rules(), waiting(a, b.needs("c.v1"), c.needs("b.v2")), SharedPlan, "c.v1"},
		{"a dependency's own policy refuses", rules(), waiting(a.needs("b.v2"), b.under(none)), SharedPlan, "None"},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := Decide(*test.rules, test.offer, noon())
			if got.Reason != test.want || !strings.Contains(got.Message, test.says) {
				t.Errorf("got %s (%s), want %s with %q", got.Reason, got.Message, test.want, test.says)
			}
		})
	}
}

func TestUnconditional(t *testing.T) {
	const lax = "checks: {mode: warn}"
	for want, specs := range map[bool][][]string{
		true: {{lax}, {lax, "upgrades: Any", "minAge: 0s"}, {"checks: {mode: 'off'}", "upgradeApproval: Automatic", "subscription: {name: a, startingCSV: a.v1}"}},
		false: {{}, {lax, inform}, {lax, none}, {lax, unwanted}, {lax, atNoon}, {lax, "versions: [a.v1]"}, {lax, "versions: ['']"},
			{lax, "upgrades: Minor"}, {lax, "minAge: 1h"}},
	} {
		for _, lines := range specs {
			if got := rules(lines...).Unconditional(); got != want {
				t.Errorf("%q: got %v", lines, got)
			}
		}
	}
}

// Each policy in a shared plan decides separately and any of them can approve it, so they must always agree.
func TestPoliciesThatShareAPlanAgree(t *testing.T) {
	lines := []string{none, atNight, invalid, unwanted, "checks: {mode: warn}", "checks: {deny: [permissions]}", "severity: low", "severity: high"}
	lines = append(lines, "upgrades: Minor", "minAge: 1h")
	rapid.Check(t, func(t *rapid.T) {
		var hops []Hop
		for _, pkg := range []string{"a", "b", "c", "d"}[:rapid.IntRange(2, 4).Draw(t, "operators")] {
			hop := rapid.SampledFrom([]Hop{
				install(pkg), upgrade(pkg), upgrade(pkg).automatic(), upgrade(pkg).unsettled(),
				upgrade(pkg).automatic().with(check.DataLoss, check.Block), install(pkg).automatic().with(check.Permissions, check.Warn),
			}).Draw(t, pkg).needs(rapid.SampledFrom([]string{"", "c.v1", "c.v2", "d.v1"}).Draw(t, "dependency"))
			if len(hops) < 2 || rapid.Bool().Draw(t, "has a policy") {
				hop = hop.under(rapid.SampledFrom(lines).Draw(t, "spec"))
			}
			hops = append(hops, hop)
		}
		decide := func(own int) Decision {
			return Decide(*hops[own].Rules, waiting(hops[own], slices.Delete(slices.Clone(hops), own, own+1)...), noon())
		}
		if first, second := decide(0), decide(1); first.Approve() != second.Approve() || first.Approve() && check.Blocked(first.Findings) {
			t.Fatalf("%+v\n%+v", first, second)
		}
	})
}
