package olmdriver

import (
	"fmt"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/driver"
)

// kind is a kind of object that the driver reads or reports on.
type kind string

const (
	kindNamespace    kind = "Namespace"
	kindGroup        kind = "OperatorGroup"
	kindSubscription kind = "Subscription"
	kindPlan         kind = "InstallPlan"
	kindCSV          kind = "ClusterServiceVersion"
	kindCRD          kind = "CustomResourceDefinition"
	kindDeployment   kind = "Deployment"
	kindCatalog      kind = "CatalogSource"
)

func (k kind) groupVersion() schema.GroupVersionKind {
	switch k {
	case kindNamespace:
		return corev1.SchemeGroupVersion.WithKind(string(k))
	case kindDeployment:
		return appsv1.SchemeGroupVersion.WithKind(string(k))
	case kindCRD:
		return apiextensionsv1.SchemeGroupVersion.WithKind(string(k))
	case kindGroup:
		return operatorsv1.GroupVersion.WithKind(string(k))
	default:
		return olm.SchemeGroupVersion.WithKind(string(k))
	}
}

func (k kind) topic(namespace, name string) driver.Topic {
	return driver.Topic{Kind: string(k), Namespace: namespace, Name: name}
}

func (k kind) related(o metav1.Object) v1alpha1.RelatedObject {
	return driver.Related(k.groupVersion(), o)
}

func (k kind) absent(namespace, name string) v1alpha1.RelatedObject {
	return driver.Absent(k.groupVersion(), namespace, name)
}

// condition returns the kind's condition with a custom reason and message.
func (k kind) condition(verdict driver.Verdict, reason, format string, args ...any) driver.Condition {
	conditionType := string(k) + "Compliant"
	if k == kindCatalog {
		conditionType = driver.CatalogUnhealthy
	}
	return driver.Condition{Type: conditionType, Verdict: verdict, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// outcome is a result that applies to any kind. A condition's reason is the kind followed by the outcome, as in
// SubscriptionMissing.
type outcome string

const (
	matches       outcome = "Matches"
	created       outcome = "Created"
	updated       outcome = "Updated"
	missing       outcome = "Missing"
	mismatch      outcome = "Mismatch"
	notPresent    outcome = "NotPresent"
	deleted       outcome = "Deleted"
	kept          outcome = "Kept"
	notApplicable outcome = "NotApplicable"
	present       outcome = "Present"
	deleting      outcome = "Deleting"
)

// is returns the kind's condition for an outcome, with the standard reason and message.
func (k kind) is(o outcome, objects ...v1alpha1.RelatedObject) driver.Condition {
	verdict := driver.Good
	if o == missing || o == mismatch || o == present || o == deleting {
		verdict = driver.Bad
	}
	words := map[outcome]string{
		matches: "matches the policy", created: "was created", updated: "was updated to match the policy",
		missing: "is missing", mismatch: "does not match the policy",
		notPresent: "is not present", deleted: "was deleted", kept: "is kept", notApplicable: "is left alone",
		present: "is present", deleting: "is being deleted",
	}
	return k.condition(verdict, string(k)+string(o), "the %s %s", k, words[o]).About(objects...)
}

// verdict is a condition, and the writes that an enforced policy makes because of it.
type verdict struct {
	driver.Condition
	writes []write
}
