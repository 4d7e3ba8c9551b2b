package catalogdriver

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/release"
)

// The conditions keep the types and reasons that they have under OLM, so that one alert serves both drivers.
// The installation stands for the Subscription, and its base for the CSV.

func subscription(verdict driver.Verdict, outcome, message string) driver.Condition {
	return driver.Condition{Type: driver.Subscription, Verdict: verdict, Reason: "Subscription" + outcome, Message: message}
}

func csv(verdict driver.Verdict, reason, format string, args ...any) driver.Condition {
	return driver.Condition{Type: driver.ClusterServiceVersion, Verdict: verdict, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (s *state) judgeCSV() driver.Condition {
	switch base := s.past.base; {
	case base == nil:
		return csv(driver.Bad, "ClusterServiceVersionMissing", "no release has succeeded")
	case !s.policy.Rules.Allows(s.installed(), base.Version):
		return csv(driver.Bad, "UnapprovedVersion", "%s is installed, and is not in the policy's versions", s.installed())
	case len(s.past.attempts) > 0:
		last := s.record.Log.Last()
		return csv(driver.Bad, "InstallUnfinished", "revision %d is %s; see `opgrade status %s`", last.Number, last.Status, last.Installation)
	default:
		return csv(driver.Good, "InstallSucceeded", "%s is installed as revision %d", s.installed(), base.Number)
	}
}

func (s *state) judgeDeployments() driver.Condition {
	c := driver.Condition{Type: driver.Deployments, Verdict: driver.Good, Reason: "NoRelevantDeployments", Message: "the operator has no Deployment"}
	var unavailable []string
	var objects []v1alpha1.RelatedObject
	for _, w := range s.standing.Workloads {
		if w.Object.Type() != release.Deployment {
			continue
		}
		related := driver.Absent(appsv1.SchemeGroupVersion.WithKind(w.Object.Kind), w.Object.Namespace, w.Object.Name)
		if w.Ready {
			related.Compliant, related.Reason = v1alpha1.Compliant, "the Deployment is available"
		} else {
			unavailable = append(unavailable, w.Object.Name)
		}
		objects = append(objects, related)
	}
	switch {
	case len(unavailable) > 0:
		c.Verdict, c.Reason = driver.BadIf(s.policy.Spec.ComplianceConfig.DeploymentsUnavailable), "DeploymentsUnavailable"
		c.Message = "these Deployments are not ready: " + strings.Join(unavailable, ", ")
	case len(objects) > 0:
		c.Reason, c.Message = "DeploymentsAvailable", "the operator's Deployments are available"
	}
	return c.About(objects...)
}

func (s *state) judgeCatalog() driver.Condition {
	if s.trouble == nil {
		return driver.Condition{Type: driver.CatalogUnhealthy, Verdict: driver.Good, Reason: "CatalogSourcesFound", Message: "the catalog is readable"}
	}
	return driver.Condition{
		Type: driver.CatalogUnhealthy, Verdict: driver.BadIf(s.policy.Spec.ComplianceConfig.CatalogSourceUnhealthy),
		Reason: "CatalogSourcesFoundUnhealthy", Message: "the catalog cannot be used: " + s.trouble.Error(),
	}
}

func (s *state) judgeDeprecations() driver.Condition {
	c := driver.Condition{
		Type: driver.NoDeprecations, Verdict: driver.Good, Reason: "Recommended", Message: "nothing that the policy uses is known to be deprecated",
		Advisory: s.policy.Spec.ComplianceConfig.DeprecationsPresent != v1alpha1.NonCompliant,
	}
	if s.channel == nil {
		return c
	}
	deprecated := func(reason, what, message string) driver.Condition {
		c.Verdict, c.Reason, c.Message = driver.Bad, reason, what+" is deprecated: "+message
		return c
	}
	switch entry, _ := s.channel.Entry(s.installed()); { // One that is not listed is not deprecated.
	case s.memory.listed.Deprecated != "":
		return deprecated("PackageDeprecated", "the package "+s.policy.Package(), s.memory.listed.Deprecated)
	case s.channel.Deprecated != "":
		return deprecated("ChannelDeprecated", "the channel "+s.channel.Name, s.channel.Deprecated)
	case s.past.base != nil && entry.Deprecated != "":
		return deprecated("BundleDeprecated", entry.Name, entry.Deprecated)
	}
	return c
}

func (s *state) failed() *v1alpha1.FailedUpgrade {
	failure := s.past.failure()
	if failure == nil {
		return nil
	}
	failed := &v1alpha1.FailedUpgrade{CSV: cmp.Or(failure.Cause.CSV, s.nameOf(failure.Version)), Message: failure.Error}
	if len(s.past.attempts) == 0 {
		failed.Message += "; it was rolled back"
	}
	return failed
}
