package olmdriver

import (
	"testing"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/controller/policy"
)

// stuck returns the state of a recreated Subscription at the moment when its relink is due.
func stuck() *state {
	s := &state{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), policy: &policy.Policy{}}
	s.Name, s.policy.Rules.Enforce = "shop", true
	s.policy.Spec.Subscription.Name, s.policy.Spec.Subscription.Namespace = "widget", s.Name
	s.policy.Status.SubscriptionInterventionTime = new(metav1.NewTime(s.now))
	s.CSVs = []olm.ClusterServiceVersion{{ObjectMeta: metav1.ObjectMeta{Name: "widget.v1", Labels: map[string]string{operatorLabel(s.policy): ""}}}}
	s.subscription = &olm.Subscription{ObjectMeta: metav1.ObjectMeta{Name: "widget"}}
	s.subscription.Status.Conditions = []olm.SubscriptionCondition{{
		Type: olm.SubscriptionResolutionFailed, Status: corev1.ConditionTrue, Reason: unsatisfiable,
		Message: "clusterserviceversion widget.v1 exists and is not referenced by a subscription, subscription widget exists",
	}}
	return s
}

func TestRelink(t *testing.T) {
	for _, test := range []struct {
		name   string
		change func(*state)
		want   string
	}{
		{"due", func(*state) {}, "link widget.v1"},
		{"first seen", func(s *state) { s.policy.Status.SubscriptionInterventionTime = nil }, "wait 30s"},
		{"not yet", func(s *state) { s.now = s.now.Add(-time.Second) }, "wait 1s"},
		{"missed", func(s *state) { s.now = s.now.Add(11 * time.Second) }, "wait 30s"},
		{"inform", func(s *state) { s.policy.Rules.Enforce = false }, "nothing"},
		{"another package's CSV", func(s *state) { s.CSVs[0].Labels = map[string]string{olm.GroupName + "/gadget.shop": ""} }, "nothing"},
		{"a CSV made by hand", func(s *state) { s.CSVs[0].Labels = nil }, "link widget.v1"},
		{"another package's, made by hand", func(s *state) { s.CSVs[0].Labels, s.policy.Spec.Subscription.Name = nil, "wid" }, "nothing"},
		{"named after another CSV", func(s *state) {
			s.CSVs = append(s.CSVs, olm.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Name: "gadget.v1"}})
			failure := &s.subscription.Status.Conditions[0]
			failure.Message = "clusterserviceversion gadget.v1 exists and is not referenced by a subscription, " + failure.Message
		}, "link widget.v1"},
		{"another Subscription's failure", func(s *state) { s.subscription.Name, s.policy.Spec.Subscription.Name = "wid", "wid" }, "nothing"},
		{"already linked", func(s *state) { s.subscription.Status.CurrentCSV = "widget.v2" }, "nothing"},
		{"the CSV is gone", func(s *state) { s.CSVs = nil }, "wake OLM"},
		{"and OLM was woken", func(s *state) {
			s.CSVs, s.subscription.Annotations = nil, map[string]string{goneAnnotation: "widget.v1"}
		}, "nothing"},
	} {
		s := stuck()
		test.change(s)
		got := "nothing"
		switch v, due := s.relink(verdict{Condition: s.resolution()}, 30*time.Second); {
		case len(v.writes) > 0 && v.writes[0].status:
			got = "link " + v.writes[0].after.(*olm.Subscription).Status.CurrentCSV
		case len(v.writes) > 0:
			got = "wake OLM"
		case due != nil:
			got = "wait " + due.Sub(s.now).String()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
