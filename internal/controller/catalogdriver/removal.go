package catalogdriver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/release/plan"
)

// observeRemoval observes a mustnothave policy, without reading the catalog. Only such a policy uninstalls an operator.
func (s *state) observeRemoval() driver.Observation {
	seen := driver.Observation{Recheck: s.Poll}
	verdict := csv(driver.Good, "ClusterServiceVersionNotPresent", "the operator is not installed")
	switch {
	case len(s.history.Log) == 0 || s.foreign() != "":
	case s.policy.Spec.RemovalBehavior.ClusterServiceVersions == v1alpha1.RemovalKeep:
		seen.Installed, verdict = s.installed(), csv(driver.Good, "ClusterServiceVersionKept", "the operator is kept")
	default:
		seen.Installed, verdict = s.installed(), csv(driver.Bad, "ClusterServiceVersionPresent", "the operator is installed")
		seen.Repairs = []driver.Action{{Description: "uninstall " + s.policy.Package(), Run: s.uninstall}}
	}
	other := s.otherInstallation()
	if other != "" && verdict.Verdict == driver.Good &&
		s.policy.Spec.RemovalBehavior.ClusterServiceVersions != v1alpha1.RemovalKeep {
		verdict = csv(driver.Bad, "ClusterServiceVersionPresent",
			"the operator runs as the installation %s, which no policy manages; run `opgrade uninstall %[1]s`", other)
	}
	seen.Conditions = []driver.Condition{verdict}
	return seen
}

func (s *state) uninstall(ctx context.Context) ([]driver.Condition, error) {
	request := s.request(plan.Uninstall)
	request.DeleteCRDs = s.policy.Spec.RemovalBehavior.CustomResourceDefinitions == v1alpha1.RemovalDelete
	request.Overrides = removalOverrides(s.policy.Rules)
	planned, err := s.plan(ctx, request)
	if err != nil {
		return nil, err
	}
	if planned.Blocked {
		return nil, fmt.Errorf("it is held by %s; see `opgrade uninstall %s --dry-run`",
			approval.Summarize(planned.Findings, check.Block), s.policy.Package())
	}
	if _, err := s.Upgrader.Apply(ctx, planned); err != nil {
		return nil, err
	}
	return []driver.Condition{csv(driver.Good, "ClusterServiceVersionDeleted", "the operator was uninstalled")}, nil
}

// removalOverrides returns the part of a policy's checks that applies to an uninstall. A policy may accept that other
// operators lose a dependency, and no other block.
func removalOverrides(rules approval.Rules) check.Overrides {
	name := string(check.BreaksDependent)
	if rules.Checks != v1alpha1.ChecksEnforce {
		return check.Overrides{Accept: []string{name}}
	}
	other := func(accepted string) bool { return !strings.HasPrefix(accepted, name) }
	return check.Overrides{Accept: slices.DeleteFunc(slices.Clone(rules.Overrides.Accept), other)}
}
