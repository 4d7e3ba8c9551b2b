package upgrade

import (
	"context"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// Unmet reports what a bundle needs and the cluster lacks.
func (u *Upgrader) Unmet(ctx context.Context, required bundle.Requirements, apis kube.APIs) ([]check.Finding, error) {
	needs := check.Needs{
		Of:         kube.ID{Group: olm.GroupName, Kind: olm.ClusterServiceVersionKind, Name: required.Of},
		Kubernetes: required.MinKubeVersion, APIs: required.APIs,
	}
	offer := check.Offer{Kubernetes: apis.Kubernetes.Version, APIs: apis}
	findings := append(needs.Unmet(offer), u.missingPackages(ctx, needs.Of, required.Packages, apis)...)
	for _, constraint := range required.Unchecked {
		findings = append(findings, unjudged(needs.Of, constraint, "only OLM can check this requirement of "+required.Of+": "+constraint))
	}
	return findings, ctx.Err()
}

// missingPackages blocks only if it could look everywhere.
func (u *Upgrader) missingPackages(ctx context.Context, of kube.ID, required []bundle.RequiredPackage, apis kube.APIs) []check.Finding {
	if len(required) == 0 {
		return nil
	}
	installed, unread := inventory.Packages(ctx, u.History, apis)
	var findings []check.Finding
	for _, r := range required {
		unmet := check.Needs{Of: of, Packages: []check.Package{{Name: r.Name, Version: r.Range}}}.Unmet(check.Offer{Packages: installed})
		seen := slices.ContainsFunc(installed, func(p check.Package) bool { return p.Name == r.Name })
		if unread != nil && !seen {
			unmet = []check.Finding{unjudged(of, "package/"+r.Name, fmt.Sprintf("%s needs the package %s, which could not be looked for: %v", of.Name, r.Name, unread))}
		}
		findings = append(findings, unmet...)
	}
	return findings
}

func unjudged(of kube.ID, need, message string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Unchecked, string(check.Requirements), need), Check: check.Unchecked, Severity: check.Warn,
		Count: 1, Objects: []kube.ID{of}, Message: message, Fix: "make sure by hand that the cluster meets it",
	}
}
