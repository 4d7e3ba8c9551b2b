package catalogdriver

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
)

// The conditions reuse OLM's terms. The Subscription condition describes the installation, and the CSV condition
// describes its last successful revision.

func subscription(verdict driver.Verdict, outcome, message string) driver.Condition {
	return driver.Condition{Type: driver.Subscription, Verdict: verdict, Reason: "Subscription" + outcome, Message: message}
}

func csv(verdict driver.Verdict, reason, format string, args ...any) driver.Condition {
	return driver.Condition{Type: driver.ClusterServiceVersion, Verdict: verdict, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (s *state) checkCSV() driver.Condition {
	switch base := s.revisions.base; {
	case base == nil:
		return csv(driver.Bad, "ClusterServiceVersionMissing", "no release has succeeded")
	case !s.policy.Rules.Allows(s.installed(), base.Version):
		return driver.Unapproved(s.installed())
	case len(s.revisions.attempts) > 0:
		last := s.history.Log.Last()
		return csv(driver.Bad, "InstallUnfinished", "revision %d is %s; see `opgrade status %s`",
			last.Number, last.Status, last.Installation)
	default:
		return csv(driver.Good, "InstallSucceeded", "%s is installed as revision %d", s.installed(), base.Number)
	}
}

func (s *state) checkDeployments() driver.Condition {
	var deployments []driver.Deployment
	for _, w := range s.status.Workloads {
		if w.Object.Type() == kube.Deployment {
			deployments = append(deployments, driver.Deployment{
				ObjectMeta: metav1.ObjectMeta{Namespace: w.Object.Namespace, Name: w.Object.Name},
				Available:  w.Ready,
			})
		}
	}
	if len(deployments) == 0 {
		return driver.Condition{
			Type: driver.Deployments, Verdict: driver.Good, Reason: "NoRelevantDeployments",
			Message: "the operator has no Deployment",
		}
	}
	return driver.CheckDeployments(s.policy, deployments)
}

func (s *state) deprecations() driver.Deprecations {
	if s.channel == nil {
		return driver.Deprecations{}
	}
	entry, _ := s.channel.Entry(s.installed()) // A CSV that the channel does not list is not deprecated.
	return driver.Deprecations{
		Package: driver.Deprecation{Name: s.policy.Package(), Message: s.cache.listed.Deprecated},
		Channel: driver.Deprecation{Name: s.channel.Name, Message: s.channel.Deprecated},
		Bundle:  driver.Deprecation{Name: entry.Name, Message: entry.Deprecated},
	}
}

// failed returns the value for the policy's status.failed, or nil if the last upgrade did not fail or no longer
// matters.
func (s *state) failed() *v1alpha1.FailedUpgrade {
	failure := s.revisions.failure()
	if failure == nil {
		return nil
	}
	failed := &v1alpha1.FailedUpgrade{CSV: cmp.Or(failure.Cause.CSV, s.nameOf(failure.Version)), Message: failure.Error}
	if len(s.revisions.attempts) == 0 {
		if s.abandoned(*failure) {
			return nil
		}
		failed.Message += "; it was rolled back"
	} else if s.rollbackHeld != "" {
		failed.Message = fmt.Sprintf("it was not rolled back, as that is held by %s; see `opgrade rollback %s`. %s",
			s.rollbackHeld, failure.Installation, failed.Message)
	}
	return failed
}

// abandoned reports whether the policy has been edited so that it no longer asks for what a failed revision tried.
// Such an edit may leave nothing to apply, so no later revision would ever end the report of the failure.
func (s *state) abandoned(failure history.Revision) bool {
	if !byPolicy(failure) || failure.Cause.Policy == generation(s.policy) {
		return false
	}
	return failure.Cause.CSV == s.installed() || !s.policy.Rules.Allows(failure.Cause.CSV, failure.Version)
}
