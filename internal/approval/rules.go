// Package approval decides whether an operator may be upgraded now. It makes no requests: a decision depends only on
// the policies' Rules, the upgrade on Offer with its findings, and the time. Start reading at Decide.
package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
)

// Rules are the settings of one OperatorPolicy that affect approval.
type Rules struct {
	// Policy names the policy in messages.
	Policy string
	// Invalid is true if the policy has an error. Such a policy approves nothing, because its intent is unknown.
	Invalid bool
	// Enforce is false for a policy that only informs.
	Enforce     bool
	MustNotHave bool
	// Manual is true if a person must approve upgrades. A first install is still approved automatically.
	Manual      bool
	Versions    Versions
	StartingCSV string
	// Upgrades is how far an upgrade may go without a person's approval. Empty means any distance.
	Upgrades v1alpha1.UpgradeLimit
	// MinAge is how long an upgrade waits after its CSV was first seen on offer.
	MinAge time.Duration
	// Offered says when each CSV was first seen on offer. It comes from the policy's status, not from its spec.
	Offered   []v1alpha1.OfferedCSV
	Windows   Windows
	Checks    v1alpha1.ChecksMode
	Overrides check.Overrides
}

// NewRules reads the rules from a policy's spec. On error it names each wrong field and returns rules with Invalid
// set.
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
		Upgrades:    spec.Upgrades,
		Windows:     windows,
		Checks:      spec.Checks.Mode,
		Overrides:   check.Overrides{Accept: spec.Checks.Accept, Deny: spec.Checks.Deny},
	}
	if spec.MinAge != nil {
		rules.MinAge = spec.MinAge.Duration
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
		return errors.New("spec.checks.accept: a policy cannot accept data-loss; " +
			"use opgrade approve --accept data-loss, which backs up the instances first")
	}
	return nil
}

// Allows reports whether the rules permit the CSV with the given name and version. The version may be empty.
func (r Rules) Allows(csv, version string) bool {
	return csv == r.StartingCSV || r.Versions.Allows(csv, version)
}

// Unconditional reports whether the rules approve every upgrade immediately, so the Subscription can be Automatic.
func (r Rules) Unconditional() bool {
	return r.Enforce && !r.Invalid && !r.MustNotHave && !r.Manual &&
		!r.Versions.Limited() && !r.limitsUpgrades() && r.MinAge <= 0 && len(r.Windows) == 0 &&
		r.Checks != v1alpha1.ChecksEnforce
}

// Weigh applies the policy's check mode and overrides to findings, and returns the findings most severe first.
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

// Granted returns the rules for an offer that a person has approved while accepting the findings with the given IDs.
// The policy's limits on versions and times and its denied checks do not apply to a person's approval, but any other
// block does.
func (r Rules) Granted(accepted []string) Rules {
	r.Manual, r.Versions, r.Upgrades, r.MinAge, r.Windows = false, Versions{}, v1alpha1.UpgradesAny, 0, nil
	r.Overrides = check.Overrides{Accept: slices.Concat(r.Overrides.Accept, accepted)}
	return r
}
