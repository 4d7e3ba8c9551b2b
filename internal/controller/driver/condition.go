package driver

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/api/v1alpha1"
)

// The types of condition. They are Open Cluster Management's.
const (
	Compliant             = "Compliant"
	ValidPolicySpec       = "ValidPolicySpec"
	OperatorGroup         = "OperatorGroupCompliant"
	Subscription          = "SubscriptionCompliant"
	InstallPlan           = "InstallPlanCompliant"
	ClusterServiceVersion = "ClusterServiceVersionCompliant"
	Definitions           = "CustomResourceDefinitionCompliant"
	Deployments           = "DeploymentCompliant"
	CatalogUnhealthy      = "CatalogSourcesUnhealthy"
	CatalogUnknown        = "CatalogSourcesUnknownState"
	NoDeprecations        = "NoDeprecations"
)

// Reconciled is the type of a condition that is there, and false, only while the controller meets an error.
const Reconciled = "Reconciled"

// InvalidPolicySpec is the reason of a false ValidPolicySpec, and of the conditions that depend on it.
const InvalidPolicySpec = "InvalidPolicySpec"

// Condition is a verdict on one kind of object.
type Condition struct {
	Type    string
	Verdict Verdict
	Reason  string
	Message string
	// Advisory leaves the condition out of the Compliant condition.
	Advisory bool
	// Objects are the ones judged.
	Objects []v1alpha1.RelatedObject
}

// Verdict says whether a condition is as the policy wants it, whichever way round its type is worded.
type Verdict int

// The verdicts.
const (
	Unknown Verdict = iota
	Good
	Bad
)

// BadIf returns the verdict on a situation that complianceConfig has a setting for.
func BadIf(setting v1alpha1.Compliance) Verdict {
	if setting == v1alpha1.NonCompliant {
		return Bad
	}
	return Good
}

// Status returns the condition's status as the API has it.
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

// About returns the condition with more objects, which get its verdict and reason unless they have a reason.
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

// Related refers to an object. One without a UID does not exist.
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

// Absent refers to an object that does not exist. An empty name stands for any of its kind.
func Absent(kind schema.GroupVersionKind, namespace, name string) v1alpha1.RelatedObject {
	if name == "" {
		name = "-"
	}
	return Related(kind, &metav1.ObjectMeta{Namespace: namespace, Name: name})
}
