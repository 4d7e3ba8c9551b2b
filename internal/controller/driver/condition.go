package driver

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/api/v1alpha1"
)

// These are the condition types. They match those of Open Cluster Management's OperatorPolicy. The OLM driver also
// reports CustomResourceDefinitionCompliant, whose name it derives from the kind.
const (
	Compliant             = "Compliant"
	ValidPolicySpec       = "ValidPolicySpec"
	OperatorGroup         = "OperatorGroupCompliant"
	Subscription          = "SubscriptionCompliant"
	InstallPlan           = "InstallPlanCompliant"
	ClusterServiceVersion = "ClusterServiceVersionCompliant"
	Deployments           = "DeploymentCompliant"
	CatalogUnhealthy      = "CatalogSourcesUnhealthy"
	CatalogUnknown        = "CatalogSourcesUnknownState"
	NoDeprecations        = "NoDeprecations"
)

// Reconciled is the type of the condition that reports a controller error. It is False while the error lasts, and
// absent otherwise.
const Reconciled = "Reconciled"

// InvalidPolicySpec is the reason of a False ValidPolicySpec condition, and of the conditions that cannot be evaluated
// because of it.
const InvalidPolicySpec = "InvalidPolicySpec"

// Condition says whether one kind of object complies with a policy. It becomes a condition in the policy's status.
type Condition struct {
	Type    string
	Verdict Verdict
	Reason  string
	Message string
	// Advisory is true if the condition does not count towards the overall Compliant condition.
	Advisory bool
	// Objects lists the objects that were checked. They become status.relatedObjects.
	Objects []v1alpha1.RelatedObject
}

// Verdict says whether a condition complies with the policy. It differs from the condition's status, because some
// types, such as CatalogSourcesUnhealthy, are good when False.
type Verdict int

// These are the verdicts.
const (
	Unknown Verdict = iota
	Good
	Bad
)

// BadIf returns Bad if a setting in the policy's complianceConfig is NonCompliant, and Good otherwise.
func BadIf(setting v1alpha1.Compliance) Verdict {
	if setting == v1alpha1.NonCompliant {
		return Bad
	}
	return Good
}

// Status converts the verdict to the True, False or Unknown of a Kubernetes condition.
func (c Condition) Status() metav1.ConditionStatus {
	inverted := c.Type == CatalogUnhealthy || c.Type == CatalogUnknown
	switch {
	case c.Verdict == Unknown:
		return metav1.ConditionUnknown
	case (c.Verdict == Good) != inverted:
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// About returns a copy of the condition with more related objects. An object without a reason of its own gets the
// condition's verdict and message.
func (c Condition) About(objects ...v1alpha1.RelatedObject) Condition {
	c.Objects = slices.Clone(c.Objects)
	for _, o := range objects {
		if o.Reason == "" {
			o.Reason, o.Compliant = c.Message, v1alpha1.NonCompliant
			if c.Verdict == Good {
				o.Compliant = v1alpha1.Compliant
			}
		}
		c.Objects = append(c.Objects, o)
	}
	return c
}

// Related returns a status.relatedObjects entry for an object. An object without a UID is reported as not existing.
func Related(kind schema.GroupVersionKind, o metav1.Object) v1alpha1.RelatedObject {
	related := v1alpha1.RelatedObject{Object: v1alpha1.ObjectReference{
		APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
		Metadata: v1alpha1.ObjectMetadata{Name: o.GetName(), Namespace: o.GetNamespace()},
	}}
	if o.GetUID() != "" {
		related.Properties = &v1alpha1.ObjectProperties{UID: o.GetUID()}
	}
	return related
}

// Absent returns a status.relatedObjects entry for a missing object. An empty name means any object of the kind.
func Absent(kind schema.GroupVersionKind, namespace, name string) v1alpha1.RelatedObject {
	if name == "" {
		name = "-"
	}
	return Related(kind, &metav1.ObjectMeta{Namespace: namespace, Name: name})
}
