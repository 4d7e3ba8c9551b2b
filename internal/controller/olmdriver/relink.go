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

// mendUnreferenced considers every CSV in OLM's message, since the order of its clauses varies.
func (s *state) mendUnreferenced() (_ write, found bool) {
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
	// OLM can resolve in the middle of a handover, and then not again for many minutes. Any change wakes it.
	name, woken := slices.Max(gone), s.subscription.DeepCopy()
	metav1.SetMetaDataAnnotation(&woken.ObjectMeta, goneAnnotation, name)
	return write{kind: kindSubscription, before: s.subscription, after: woken}, s.subscription.Annotations[goneAnnotation] != name
}

// isNamedAfterPackage goes by convention for a CSV that says nothing of its package, as one made by hand does not.
func (s *state) isNamedAfterPackage(csv *olm.ClusterServiceVersion) bool {
	for label := range csv.Labels {
		if strings.HasPrefix(label, olm.GroupName+"/") {
			return false
		}
	}
	return installplan.PackageOf(csv) == "" && strings.HasPrefix(csv.Name, s.policy.Package()+".")
}

// link mends a Subscription that was made again while its CSV stayed: https://github.com/openshift/local-storage-operator/issues/503.
func (s *state) link(name string) (_ write, possible bool) {
	status, mended := s.subscription.Status, s.subscription.DeepCopy()
	w := write{kind: kindSubscription, before: s.subscription, after: mended, status: true}
	mended.Status.CurrentCSV = name
	if mended.Status.LastUpdated.IsZero() {
		mended.Status.LastUpdated = metav1.NewTime(s.now)
	}
	w.done = kindSubscription.condition(driver.Good, string(kindSubscription)+string(updated), "the Subscription was linked to %s", name).
		About(kindSubscription.related(mended))
	return w, status.CurrentCSV == "" && status.InstalledCSV == ""
}
