package olmdriver

import (
	"regexp"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/controller/driver"
)

const (
	// relinkWindow is how long after its time a relink may be made. Later, OLM gets its grace again.
	relinkWindow = 10 * time.Second
	// goneAnnotation names the last CSV that OLM still complained of after it was gone.
	goneAnnotation = "opgrade.dev/gone-csv"
)

// relink mends a Subscription that OLM will not resolve because of an unreferenced CSV, once OLM has had its
// grace to do so itself. It returns when that is, if there is something to mend.
func (s *state) relink(v verdict, grace time.Duration) (verdict, *metav1.Time) {
	if v.Reason != unsatisfiable || !s.policy.Rules.Enforce {
		return v, nil
	}
	mend, found := s.mendUnreferenced()
	if !found {
		return v, nil
	}
	due := s.policy.Status.SubscriptionInterventionTime
	if due == nil || s.now.After(due.Add(relinkWindow)) {
		return v, new(metav1.NewTime(s.now.Add(grace)).Rfc3339Copy())
	}
	if !s.now.Before(due.Time) {
		v.writes = []write{mend}
	}
	return v, due
}

func (s *state) mendUnreferenced() (_ write, found bool) {
	status, mended := s.subscription.Status, s.subscription.DeepCopy()
	complaint := regexp.MustCompile(`clusterserviceversion (\S+) exists and is not referenced`)
	match := complaint.FindStringSubmatch(status.GetCondition(olm.SubscriptionResolutionFailed).Message)
	if match == nil {
		return write{}, false
	}
	name, w := match[1], write{kind: kindSubscription, before: s.subscription, after: mended}
	csv := s.CSV(name)
	if csv == nil {
		// OLM can resolve in the middle of a handover, and then not again for many minutes. Any change wakes it.
		metav1.SetMetaDataAnnotation(&mended.ObjectMeta, goneAnnotation, name)
		return w, s.subscription.Annotations[goneAnnotation] != name
	}
	// The Subscription was made again while its CSV stayed: https://github.com/openshift/local-storage-operator/issues/503.
	mended.Status.CurrentCSV = name
	if mended.Status.LastUpdated.IsZero() {
		mended.Status.LastUpdated = metav1.NewTime(s.now)
	}
	w.status = true
	w.done = kindSubscription.condition(driver.Good, string(kindSubscription)+string(updated), "the Subscription was linked to %s", name).
		About(kindSubscription.related(mended))
	return w, status.CurrentCSV == "" && status.InstalledCSV == "" && s.owns(csv)
}
