package pending

import (
	"cmp"
	"strings"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/controller/status"
)

// problemsOf returns an entry for each problem in a policy's status, so that a policy which cannot offer upgrades does
// not look as if there were none. A policy whose operator has no known namespace is listed for every namespace.
func problemsOf(p *policy.Policy, namespace string) (entries []approval.Waiting) {
	// Only the controller knows the result of a template, and the default namespace.
	pkg, resolved, _ := strings.Cut(p.Status.ResolvedSubscriptionLabel, ".")
	pkg, resolved = cmp.Or(p.Package(), pkg), cmp.Or(p.Namespace(), resolved)
	if namespace != "" && resolved != "" && resolved != namespace {
		return nil
	}
	for _, problem := range status.Problems(p.Status) {
		entries = append(entries, approval.Waiting{
			Namespace: resolved, Package: pkg, From: p.Status.Installed, Blocked: true, Findings: []check.Finding{},
			Policy: p.Key.Name, Reason: approval.Reason(problem.Reason),
			Message: problem.Message + "; " + problem.Remedy(p),
		})
	}
	return entries
}
