package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// OperatorPolicyStatus is what the controller last saw and decided.
type OperatorPolicyStatus struct {
	// Compliant summarises the conditions. Clearing it makes the controller evaluate the policy again.
	// +kubebuilder:validation:Enum=Compliant;NonCompliant;Pending;Terminating
	Compliant Compliance `json:"compliant,omitempty"`

	// Reason is one word for the operator's state, such as UpToDate, Held or Failed. Later versions may add reasons.
	Reason string `json:"reason,omitempty"`

	// Summary is one line that says what is happening, and what to do about it.
	Summary string `json:"summary,omitempty"`

	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Installed is the name of the running CSV. It changes only when an upgrade has succeeded.
	Installed string `json:"installed,omitempty"`

	// Pending is the upgrade or first install that is available and not yet done.
	Pending *PendingUpgrade `json:"pending,omitempty"`

	// Failed is an approved upgrade that did not succeed.
	Failed *FailedUpgrade `json:"failed,omitempty"`

	// Offered records when the controller first saw each CSV on offer. spec.minAge counts from that time.
	// +listType=atomic
	Offered []OfferedCSV `json:"offered,omitempty"`

	// Conditions has one condition for each kind of object, and the overall condition Compliant.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// RelatedObjects are the objects that the policy checked.
	// +listType=atomic
	RelatedObjects []RelatedObject `json:"relatedObjects,omitempty"`

	// History holds the last ten messages of the Compliant condition, newest first.
	// +listType=atomic
	History []HistoryEntry `json:"history,omitempty"`

	// ResolvedSubscriptionLabel is <package>.<namespace>, as in the label that OLM puts on the operator's objects.
	ResolvedSubscriptionLabel string `json:"resolvedSubscriptionLabel,omitempty"`

	// OverlappingPolicies lists the enforced policies for this operator as <name>.<namespace>, if there is more than
	// one. While they overlap, none of them changes the cluster.
	// +listType=atomic
	OverlappingPolicies []string `json:"overlappingPolicies,omitempty"`

	// SubscriptionInterventionTime is when the controller will link the Subscription to a CSV that OLM reports as
	// unreferenced.
	SubscriptionInterventionTime *metav1.Time `json:"subscriptionInterventionTime,omitempty"`
}

// PendingUpgrade is an available upgrade, and the reason why it is waiting.
type PendingUpgrade struct {
	// CSV is the name of the CSV that would be installed.
	CSV string `json:"csv"`
	// Version is that CSV's version.
	Version string `json:"version,omitempty"`
	// InstallPlan is the name of OLM's plan. It is empty for a policy with a catalog.
	InstallPlan string `json:"installPlan,omitempty"`
	// Digest identifies the content that was checked. An approval is valid only for that content.
	Digest string `json:"digest,omitempty"`
	// ChannelHead is the CSV that was the channel's newest when this upgrade was first seen.
	ChannelHead string `json:"channelHead,omitempty"`
	// Reason is one word that says why the upgrade is waiting, such as Held or OutsideWindow. Later versions may add
	// reasons.
	Reason string `json:"reason"`
	// Message explains why the upgrade is waiting, and what to do about it.
	Message string `json:"message"`
	// NotBefore is when the upgrade will have waited for spec.minAge. It is unset once that time has passed.
	NotBefore *metav1.Time `json:"notBefore,omitempty"`
	// NextWindow is when the next window in which the upgrade may start opens.
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// Findings are the results of the checks, most severe first. A long list is truncated.
	// +listType=atomic
	Findings []Finding `json:"findings,omitempty"`
}

// OfferedCSV is a CSV that the operator could be upgraded to.
type OfferedCSV struct {
	// CSV is the CSV's name.
	CSV string `json:"csv"`
	// FirstSeen is when the controller first saw the CSV on offer.
	FirstSeen metav1.Time `json:"firstSeen"`
}

// FailedUpgrade is an approved upgrade that did not succeed.
type FailedUpgrade struct {
	// CSV is the name of the CSV that was to be installed.
	CSV string `json:"csv"`
	// Message says what went wrong.
	Message string `json:"message,omitempty"`
}

// Finding is one problem or risk that a check found in an upgrade.
type Finding struct {
	// ID identifies the finding, for use in checks.accept and checks.deny.
	ID string `json:"id"`
	// Check is the check that found it.
	Check string `json:"check"`
	// Severity is block, warn or info.
	Severity string `json:"severity"`
	// Path is the affected field.
	Path string `json:"path,omitempty"`
	// Count is the number of affected objects.
	Count int32 `json:"count,omitempty"`
	// Objects lists the first few affected objects.
	// +listType=atomic
	Objects []ObjectID `json:"objects,omitempty"`
	// Message says what would happen.
	Message string `json:"message"`
	// Details are further lines, such as one for each new permission.
	// +listType=atomic
	Details []string `json:"details,omitempty"`
	// Fix says how to resolve the finding.
	Fix string `json:"fix,omitempty"`
}

// ObjectID names an object.
type ObjectID struct {
	// Group is the API group, which is empty for the core one.
	Group string `json:"group,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
}

// RelatedObject is the compliance of one object.
type RelatedObject struct {
	// Object identifies the checked object. The name "-" means that no object was found.
	Object ObjectReference `json:"object"`
	// Compliant says whether the object complies. It is empty for an object that removalBehavior keeps.
	Compliant Compliance `json:"compliant,omitempty"`
	// Reason explains why the object does or does not comply.
	Reason string `json:"reason,omitempty"`
	// Properties are set for an object that exists.
	Properties *ObjectProperties `json:"properties,omitempty"`
}

// ObjectReference identifies an object by the apiVersion, kind and metadata of its manifest.
type ObjectReference struct {
	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is the object's kind.
	Kind string `json:"kind,omitempty"`
	// Metadata names the object.
	Metadata ObjectMetadata `json:"metadata"`
}

// ObjectMetadata is an object's name and namespace.
type ObjectMetadata struct {
	// Name is the object's name.
	Name string `json:"name,omitempty"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
}

// ObjectProperties distinguishes an object from a later one with the same name.
type ObjectProperties struct {
	// UID is the object's UID.
	UID types.UID `json:"uid,omitempty"`
	// CreatedByPolicy is true if this policy created the object with that UID.
	CreatedByPolicy bool `json:"createdByPolicy,omitempty"`
}

// HistoryEntry is an earlier message of the Compliant condition.
type HistoryEntry struct {
	// LastTimestamp is when the condition got the message.
	LastTimestamp metav1.MicroTime `json:"lastTimestamp"`
	// Message starts with Compliant or NonCompliant.
	Message string `json:"message"`
}
