package check

import "slices"

// beyondCRDs lists the checks that read more of a cluster than CRDs, instances and RBAC. A controller that was
// installed from the manifests of an earlier opgrade may lack the permissions that these checks need.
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

// ApplyUnattended is Apply for a policy. Normally, denying "unchecked" blocks on every check that could not run. Here
// the checks that need optional permissions are exempt, because a policy would otherwise block every upgrade until
// someone extended the controller's role. Denying one of those checks by name still blocks if it cannot run.
func (o Overrides) ApplyUnattended(findings []Finding) []Finding {
	lenient := o
	lenient.Deny = slices.DeleteFunc(slices.Clone(o.Deny), func(name string) bool { return name == string(Unchecked) })
	// Only retired-field lists the instances of a CRD in which nothing but descriptions change.
	optional := append(beyondCRDs(), RetiredField)
	var weighed []Finding
	for _, f := range findings {
		overrides := o
		if skipped := f.Skipped(); len(skipped) == 1 && slices.Contains(optional, skipped[0]) {
			overrides = lenient
		}
		weighed = append(weighed, overrides.Apply([]Finding{f})...)
	}
	return Overrides{}.Apply(weighed)
}
