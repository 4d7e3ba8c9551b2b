package driver

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/policy"
)

// All drivers share the conditions in this file, so that one alerting rule covers every policy.

// These are the reasons of the CatalogSourcesUnhealthy condition for a catalog that cannot be used.
const (
	CatalogNotFound = "CatalogSourcesNotFound"
	CatalogUnusable = "CatalogSourcesFoundUnhealthy"
)

// Valid returns the ValidPolicySpec condition for a valid policy.
func Valid() Condition {
	return Condition{Type: ValidPolicySpec, Verdict: Good, Reason: "PolicyValidated", Message: "the policy spec is valid"}
}

// Unapproved returns the condition for an installed CSV that the policy does not allow.
func Unapproved(csv string) Condition {
	return Condition{
		Type: ClusterServiceVersion, Verdict: Bad, Reason: "UnapprovedVersion",
		Message: csv + " is installed, and is not in the policy's versions",
	}
}

// CheckCatalog returns the condition for a catalog's health. A nil error means that the catalog is ready.
func CheckCatalog(p *policy.Policy, err error) Condition {
	if err == nil {
		return Condition{Type: CatalogUnhealthy, Verdict: Good, Reason: "CatalogSourcesFound", Message: "the catalog is ready"}
	}
	return Condition{
		Type: CatalogUnhealthy, Verdict: BadIf(p.Spec.ComplianceConfig.CatalogSourceUnhealthy),
		Reason: CatalogUnusable, Message: "the catalog cannot be used: " + err.Error(),
	}
}

// Deployment is one of an operator's Deployments.
type Deployment struct {
	metav1.ObjectMeta
	Available bool
}

// CheckDeployments returns the condition for an operator's Deployments, of which there must be at least one.
func CheckDeployments(p *policy.Policy, deployments []Deployment) Condition {
	c := Condition{
		Type: Deployments, Verdict: Good, Reason: "DeploymentsAvailable",
		Message: "the operator's Deployments are available",
	}
	var unavailable []string
	var objects []v1alpha1.RelatedObject
	for _, d := range deployments {
		related := Related(appsv1.SchemeGroupVersion.WithKind("Deployment"), &d)
		if d.Available {
			related.Compliant, related.Reason = v1alpha1.Compliant, "the Deployment is available"
		} else {
			unavailable = append(unavailable, d.Name)
		}
		objects = append(objects, related)
	}
	if len(unavailable) > 0 {
		c.Verdict, c.Reason = BadIf(p.Spec.ComplianceConfig.DeploymentsUnavailable), "DeploymentsUnavailable"
		c.Message = "these Deployments have unavailable replicas: " + strings.Join(unavailable, ", ")
	}
	return c.About(objects...)
}

// Deprecations holds a catalog's deprecation notices for the policy's package, its channel and the installed bundle.
type Deprecations struct{ Package, Channel, Bundle Deprecation }

// Deprecation is one deprecation notice. An empty Message means that the named item is not deprecated.
type Deprecation struct{ Name, Message string }

// CheckDeprecations returns the NoDeprecations condition. It reports only the broadest deprecation: the package's,
// then the channel's, then the bundle's.
func CheckDeprecations(p *policy.Policy, d Deprecations) Condition {
	c := Condition{
		Type: NoDeprecations, Verdict: Good, Reason: "Recommended",
		Message:  "nothing that the policy uses is known to be deprecated",
		Advisory: p.Spec.ComplianceConfig.DeprecationsPresent != v1alpha1.NonCompliant,
	}
	deprecated := func(level string, d Deprecation) Condition {
		c.Verdict, c.Reason = Bad, level+"Deprecated"
		c.Message = fmt.Sprintf("the %s %s is deprecated: %s", strings.ToLower(level), d.Name, d.Message)
		return c
	}
	switch {
	case d.Package.Message != "":
		return deprecated("Package", d.Package)
	case d.Channel.Message != "":
		return deprecated("Channel", d.Channel)
	case d.Bundle.Message != "":
		return deprecated("Bundle", d.Bundle)
	}
	return c
}
