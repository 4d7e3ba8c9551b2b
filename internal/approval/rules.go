// Package approval decides whether an upgrade may happen now. A decision is a function of the
// policies' rules, the upgrade on offer, its findings and the time, and of nothing else.
package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
)

// Rules are the part of one policy that bears on approval.
type Rules struct {
	// Policy names the policy in messages.
	Policy string
	// Invalid rules refuse everything: nobody knows what their author meant to allow.
	Invalid bool
	// Enforce is false for a policy that only informs.
	Enforce     bool
	MustNotHave bool
	// Manual leaves upgrades, though not first installs, to a person.
	Manual      bool
	Versions    Versions
	StartingCSV string
	Windows     Windows
	Checks      v1alpha1.ChecksMode
	Overrides   check.Overrides
}

// NewRules reads the rules in a spec. Its error names each wrong field, and comes with Invalid rules.
func NewRules(policy string, spec v1alpha1.OperatorPolicySpec) (Rules, error) {
	versions, versionsErr := ParseVersions(spec.Versions)
	windows, windowsErr := ParseWindows(spec.Windows)
	err := errors.Join(versionsErr, windowsErr, validateChecks(spec.Checks))
	rules := Rules{
		Policy:      policy,
		Invalid:     err != nil,
		Enforce:     strings.EqualFold(string(spec.RemediationAction), string(v1alpha1.RemediationEnforce)),
		MustNotHave: spec.ComplianceType == v1alpha1.MustNotHave,
		Manual:      spec.UpgradeApproval == v1alpha1.ApprovalNone,
		Versions:    versions,
		StartingCSV: spec.Subscription.StartingCSV,
		Windows:     windows,
		Checks:      spec.Checks.Mode,
		Overrides:   check.Overrides{Accept: spec.Checks.Accept, Deny: spec.Checks.Deny},
	}
	if rules.Checks == "" {
		rules.Checks = v1alpha1.ChecksEnforce
	}
	return rules, err
}

func validateChecks(checks v1alpha1.Checks) error {
	if err := (check.Overrides{Accept: checks.Accept}).Validate(); err != nil {
		return fmt.Errorf("spec.checks.accept: %w", err)
	}
	if err := (check.Overrides{Deny: checks.Deny}).Validate(); err != nil {
		return fmt.Errorf("spec.checks.deny: %w", err)
	}
	if slices.ContainsFunc(checks.Accept, func(name string) bool { return strings.HasPrefix(name, string(check.DataLoss)) }) {
		return errors.New("spec.checks.accept: a policy cannot accept data-loss; use opgrade approve --accept data-loss, which saves the instances first")
	}
	return nil
}

// Allows reports whether the CSV with that name and version may run. The version may be empty.
func (r Rules) Allows(csv, version string) bool {
	return csv == r.StartingCSV || r.Versions.Allows(csv, version)
}

// Unconditional reports whether the rules approve every upgrade at once, so that OLM need not ask.
func (r Rules) Unconditional() bool {
	return r.Enforce && !r.Invalid && !r.MustNotHave && !r.Manual &&
		!r.Versions.Limited() && len(r.Windows) == 0 && r.Checks != v1alpha1.ChecksEnforce
}

// Weigh returns the findings with the severities that these rules give them, gravest first.
func (r Rules) Weigh(findings []check.Finding) []check.Finding {
	if r.Checks == v1alpha1.ChecksOff {
		return nil
	}
	weighed := r.Overrides.Apply(findings)
	for i := range weighed {
		if r.Checks == v1alpha1.ChecksWarn && weighed[i].Severity == check.Block {
			weighed[i].Severity = check.Warn
		}
	}
	return weighed
}

// Granted returns the rules for an offer that a person has approved, accepting the findings with these IDs.
// Versions, windows and denied checks do not bind a person. Any other block still holds the offer.
func (r Rules) Granted(accepted []string) Rules {
	r.Manual, r.Versions, r.Windows = false, Versions{}, nil
	r.Overrides = check.Overrides{Accept: slices.Concat(r.Overrides.Accept, accepted)}
	return r
}
