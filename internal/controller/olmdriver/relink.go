package olmdriver

import (
	"strings"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/controller/driver"
)

// relinkWindow is how long after its time a relink may be made. Later, OLM gets its grace again.
const relinkWindow = 10 * time.Second

// relink mends a Subscription that was made again while its CSV stayed, which OLM then never resolves:
// https://github.com/openshift/local-storage-operator/issues/503. It returns when the relink is due, if it waits.
func (s *state) relink(v verdict, grace time.Duration) (verdict, *metav1.Time) {
	if v.Reason != unsatisfiable || !s.policy.Rules.Enforce {
		return v, nil
	}
	csv := s.unreferenced()
	if csv == nil {
		return v, nil
	}
	due := s.policy.Status.SubscriptionInterventionTime
	if due == nil || s.now.After(due.Add(relinkWindow)) {
		return v, new(metav1.NewTime(s.now.Add(grace)).Rfc3339Copy())
	}
	if s.now.Before(due.Time) {
		return v, due
	}
	linked := s.subscription.DeepCopy()
	linked.Status.CurrentCSV = csv.Name
	if linked.Status.LastUpdated.IsZero() {
		linked.Status.LastUpdated = metav1.NewTime(s.now)
	}
	done := kindSubscription.condition(driver.Good, string(kindSubscription)+string(updated), "the Subscription was linked to %s", csv.Name)
	v.writes = []write{{kind: kindSubscription, before: s.subscription, after: linked, status: true, done: done.About(kindSubscription.related(linked))}}
	return v, due
}

// unreferenced returns the CSV that OLM complains of, if it exists and is of this package.
func (s *state) unreferenced() *olm.ClusterServiceVersion {
	status := s.subscription.Status
	if status.CurrentCSV != "" || status.InstalledCSV != "" {
		return nil
	}
	message := status.GetCondition(olm.SubscriptionResolutionFailed).Message
	for _, csv := range s.csvs() {
		if strings.Contains(message, "clusterserviceversion "+csv.Name+" exists and is not referenced") {
			return csv
		}
	}
	return nil
}
