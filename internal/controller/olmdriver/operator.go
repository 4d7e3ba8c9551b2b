package olmdriver

import (
	"cmp"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// judgeOperator judges what OLM makes of the Subscription. None of it is the policy's to mend.
func (s *state) judgeOperator() []verdict {
	return []verdict{
		{Condition: s.judgeCSV()},
		{Condition: s.judgeDefinitions()},
		{Condition: s.judgeDeployments()},
		{Condition: s.judgeCatalog()},
		{Condition: s.judgeDeprecations()},
	}
}

func (s *state) judgeCSV() driver.Condition {
	csv := s.csv()
	if csv == nil {
		return kindCSV.is(missing, kindCSV.absent(s.Name, ""))
	}
	if !s.policy.Rules.Allows(csv.Name, csv.Spec.Version.String()) {
		return kindCSV.condition(driver.Bad, "UnapprovedVersion", "%s is installed, and is not in the policy's versions", csv.Name).About(kindCSV.related(csv))
	}
	phase := cmp.Or(csv.Status.Phase, olm.CSVPhasePending)
	c := kindCSV.condition(driver.Bad, reasonOr(string(csv.Status.Reason), reasonOr(string(phase), "Unknown")), "%s is in phase %s", csv.Name, phase)
	if phase == olm.CSVPhaseSucceeded {
		c.Verdict = driver.Good
	} else if csv.Status.Message != "" {
		c.Message += ": " + csv.Status.Message
	}
	return c.About(kindCSV.related(csv))
}

func (s *state) judgeDefinitions() driver.Condition {
	if len(s.definitions) == 0 {
		return kindCRD.condition(driver.Good, "RelevantCRDNotFound", "the operator has no CRDs").About(inapplicable(kindCRD.absent("", "")))
	}
	c := kindCRD.condition(driver.Good, "RelevantCRDFound", "the operator's CRDs are present")
	for i := range s.definitions {
		c = c.About(kindCRD.related(&s.definitions[i]))
	}
	return c
}

func (s *state) judgeDeployments() driver.Condition {
	none := inapplicable(kindDeployment.absent(s.Name, ""))
	switch {
	case s.csv() == nil || s.copy != nil:
		return kindDeployment.condition(driver.Good, "NoRelevantDeployments", "no CSV in the namespace names a Deployment").About(none)
	case len(s.deployments) == 0:
		return kindDeployment.condition(driver.Good, "NoExistingDeployments", "none of the CSV's Deployments exists").About(none)
	}
	var unavailable []string
	var objects []v1alpha1.RelatedObject
	for _, deployment := range s.deployments {
		related := kindDeployment.related(deployment)
		related.Compliant, related.Reason = v1alpha1.Compliant, "the Deployment is available"
		if deployment.Status.UnavailableReplicas > 0 {
			unavailable = append(unavailable, deployment.Name)
			related.Reason = ""
		}
		objects = append(objects, related)
	}
	if len(unavailable) == 0 {
		return kindDeployment.condition(driver.Good, "DeploymentsAvailable", "the operator's Deployments are available").About(objects...)
	}
	return kindDeployment.condition(driver.BadIf(s.policy.Spec.ComplianceConfig.DeploymentsUnavailable), "DeploymentsUnavailable",
		"these Deployments have unavailable replicas: %s", strings.Join(unavailable, ", ")).About(objects...)
}

func (s *state) judgeCatalog() driver.Condition {
	source := s.policy.Spec.Subscription
	unhealthy := driver.BadIf(s.policy.Spec.ComplianceConfig.CatalogSourceUnhealthy)
	if s.catalog == nil {
		return kindCatalog.condition(unhealthy, "CatalogSourcesNotFound", "the CatalogSource %s is missing", source.Source).
			About(kindCatalog.absent(source.SourceNamespace, source.Source))
	}
	c := kindCatalog.condition(driver.Good, "CatalogSourcesFound", "the CatalogSource is ready")
	switch connection := s.catalog.Status.GRPCConnectionState; {
	case connection == nil:
		c = driver.Condition{Type: driver.CatalogUnknown, Verdict: driver.Bad, Reason: "LastObservedUnknown", Message: "OLM has not yet connected to the CatalogSource"}
	case connection.LastObservedState != "READY":
		c = kindCatalog.condition(unhealthy, "CatalogSourcesFoundUnhealthy", "the CatalogSource %s is not ready", source.Source)
	}
	return c.About(kindCatalog.related(s.catalog))
}

func inapplicable(o v1alpha1.RelatedObject) v1alpha1.RelatedObject {
	o.Compliant, o.Reason = v1alpha1.Inapplicable, "there is none to judge"
	return o
}
