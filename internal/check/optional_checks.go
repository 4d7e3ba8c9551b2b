package check

import "slices"

// beyondCRDs lists the checks that read more of a cluster than CRDs, instances and RBAC. A role that comes from the
// manifests of an earlier opgrade may lack the permissions that these checks need.
func beyondCRDs() []Name {
	return []Name{Unreconciled, MissingReference, InUse, RefusedPods, OperatorReach, WebhookReach}
}

// OperatorUnchecked returns a warning for each check that needs the operator's workloads and RBAC, if err kept the
// caller from putting those into the Input.
func OperatorUnchecked(err error) []Finding {
	findings := []Finding{PermissionsUnchecked(err)}
	for _, name := range beyondCRDs() {
		findings = append(findings, resultDespite(err, name, nil).Findings...)
	}
	return findings
}

// VersionsUnchecked returns a warning for each check that needs the installed version, which err kept the caller from
// reading.
func VersionsUnchecked(err error) []Finding {
	return slices.Concat(resultDespite(err, Downgrade, nil).Findings, resultDespite(err, SkippedVersion, nil).Findings)
}

// aboutOptionalCheck reports whether f says that a check with optional permissions could not run. Denying unchecked as
// a whole does not block on such a finding, because it would hold every upgrade until someone extended the role.
func (f Finding) aboutOptionalCheck() bool {
	// Only retired-field lists the instances of a CRD in which nothing but descriptions change.
	optional := append(beyondCRDs(), RetiredField, BreaksDependent, Downgrade, SkippedVersion)
	skipped := f.Skipped()
	return len(skipped) == 1 && slices.Contains(optional, skipped[0])
}
