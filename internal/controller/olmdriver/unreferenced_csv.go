package olmdriver

import (
	"regexp"
	"slices"
	"strings"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
)

const (
	// relinkWindow is how long after its scheduled time the driver may still fix a Subscription whose CSV is
	// unreferenced. After that, OLM is given a new grace period to recover by itself.
	relinkWindow = 10 * time.Second
	// goneAnnotation records on a Subscription the last deleted CSV that OLM still reported as unreferenced.
	goneAnnotation = "opgrade.dev/gone-csv"
)

// relink fixes a Subscription that OLM cannot resolve because a CSV "is not referenced by a subscription". It first
// gives OLM a grace period to recover by itself. If there is something to fix, it also returns the time for which the
// fix is scheduled.
func (s *state) relink(v verdict, grace time.Duration) (verdict, *metav1.Time) {
	if v.Reason != unsatisfiable || !s.policy.Rules.Enforce {
		return v, nil
	}
	fix, found := s.fixUnreferenced()
	if !found {
		return v, nil
	}
	due := s.policy.Status.SubscriptionInterventionTime
	if due == nil || s.now.After(due.Add(relinkWindow)) {
		return v, new(metav1.NewTime(s.now.Add(grace)).Rfc3339Copy())
	}
	if !s.now.Before(due.Time) {
		v.writes = []write{fix}
	}
	return v, due
}

// fixUnreferenced returns the write that fixes an unreferenced CSV. It considers every CSV in OLM's error message,
// because the order of the message's clauses varies.
func (s *state) fixUnreferenced() (_ write, found bool) {
	complaint := regexp.MustCompile(`clusterserviceversion (\S+) exists and is not referenced`)
	var gone []string
	for _, match := range complaint.FindAllStringSubmatch(s.subscription.Status.GetCondition(olm.SubscriptionResolutionFailed).Message, -1) {
		if csv := s.CSV(match[1]); csv == nil {
			gone = append(gone, match[1])
		} else if s.owns(csv) || s.isNamedAfterPackage(csv) {
			return s.link(csv.Name)
		}
	}
	if len(gone) == 0 {
		return write{}, false
	}
	// OLM may have resolved while one CSV was replacing another, and may not try again for many minutes. Any change to
	// the Subscription makes it retry.
	name, woken := slices.Max(gone), s.subscription.DeepCopy()
	metav1.SetMetaDataAnnotation(&woken.ObjectMeta, goneAnnotation, name)
	return write{kind: kindSubscription, before: s.subscription, after: woken},
		s.subscription.Annotations[goneAnnotation] != name
}

// isNamedAfterPackage reports whether a CSV that does not record its package, such as one created by hand, has a name
// of the form <package>.<version>.
func (s *state) isNamedAfterPackage(csv *olm.ClusterServiceVersion) bool {
	for label := range csv.Labels {
		if strings.HasPrefix(label, olm.GroupName+"/") {
			return false
		}
	}
	return installplan.PackageOf(csv) == "" && strings.HasPrefix(csv.Name, s.policy.Package()+".")
}

// link returns the write that points a Subscription at an existing CSV. This is needed when the Subscription was
// recreated while its CSV remained: https://github.com/openshift/local-storage-operator/issues/503.
func (s *state) link(name string) (_ write, possible bool) {
	status, linked := s.subscription.Status, s.subscription.DeepCopy()
	w := write{kind: kindSubscription, before: s.subscription, after: linked, status: true}
	linked.Status.CurrentCSV = name
	if linked.Status.LastUpdated.IsZero() {
		linked.Status.LastUpdated = metav1.NewTime(s.now)
	}
	w.done = kindSubscription.condition(driver.Good, string(kindSubscription)+string(updated),
		"the Subscription was linked to %s", name).
		About(kindSubscription.related(linked))
	return w, status.CurrentCSV == "" && status.InstalledCSV == ""
}
