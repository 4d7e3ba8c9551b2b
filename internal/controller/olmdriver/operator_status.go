package olmdriver

import (
	"cmp"
	"fmt"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// checkOperator returns the verdicts on the operator's CSV, CRDs, Deployments, catalog and deprecations. They have no
// writes, because the policy does not manage those objects.
func (s *state) checkOperator() []verdict {
	return []verdict{
		{Condition: s.checkCSV()},
		{Condition: s.checkDefinitions()},
		{Condition: s.checkDeployments()},
		{Condition: s.checkCatalog()},
		{Condition: driver.CheckDeprecations(s.policy, s.deprecations())},
	}
}

func (s *state) checkCSV() driver.Condition {
	csv := s.csv()
	if csv == nil {
		return kindCSV.is(missing, kindCSV.absent(s.Name, ""))
	}
	if !s.policy.Rules.Allows(csv.Name, installplan.VersionOf(csv)) {
		return driver.Unapproved(csv.Name).About(kindCSV.related(csv))
	}
	phase := cmp.Or(csv.Status.Phase, olm.CSVPhasePending)
	c := kindCSV.condition(driver.Bad, reasonOr(string(csv.Status.Reason), reasonOr(string(phase), "Unknown")),
		"%s is in phase %s", csv.Name, phase)
	if phase == olm.CSVPhaseSucceeded {
		c.Verdict = driver.Good
	} else if csv.Status.Message != "" {
		c.Message += ": " + csv.Status.Message
	}
	return c.About(kindCSV.related(csv))
}

func (s *state) checkDefinitions() driver.Condition {
	if len(s.definitions) == 0 {
		return kindCRD.condition(driver.Good, "RelevantCRDNotFound", "the operator has no CRDs").
			About(inapplicable(kindCRD.absent("", "")))
	}
	c := kindCRD.condition(driver.Good, "RelevantCRDFound", "the operator's CRDs are present")
	for i := range s.definitions {
		c = c.About(kindCRD.related(&s.definitions[i]))
	}
	return c
}

func (s *state) checkDeployments() driver.Condition {
	none := inapplicable(kindDeployment.absent(s.Name, ""))
	switch {
	case s.csv() == nil || s.copy != nil:
		return kindDeployment.condition(driver.Good, "NoRelevantDeployments",
			"no CSV in the namespace names a Deployment").About(none)
	case len(s.deployments) == 0:
		return kindDeployment.condition(driver.Good, "NoExistingDeployments",
			"none of the CSV's Deployments exists").About(none)
	}
	return driver.CheckDeployments(s.policy, s.deployments)
}

func (s *state) checkCatalog() driver.Condition {
	source := s.policy.Spec.Subscription
	if s.catalog == nil {
		verdict := driver.BadIf(s.policy.Spec.ComplianceConfig.CatalogSourceUnhealthy)
		return kindCatalog.condition(verdict, driver.CatalogNotFound, "the CatalogSource %s is missing", source.Source).
			About(kindCatalog.absent(source.SourceNamespace, source.Source))
	}
	c := driver.CheckCatalog(s.policy, nil)
	switch connection := s.catalog.Status.GRPCConnectionState; {
	case connection == nil:
		c = driver.Condition{
			Type: driver.CatalogUnknown, Verdict: driver.Bad, Reason: "LastObservedUnknown",
			Message: "OLM has not yet connected to the CatalogSource",
		}
	case connection.LastObservedState != "READY":
		c = driver.CheckCatalog(s.policy, fmt.Errorf("the CatalogSource %s is not ready", source.Source))
	}
	return c.About(kindCatalog.related(s.catalog))
}

func inapplicable(o v1alpha1.RelatedObject) v1alpha1.RelatedObject {
	o.Compliant, o.Reason = v1alpha1.Inapplicable, "there is none to check"
	return o
}
