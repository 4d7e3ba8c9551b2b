package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// OperatorPolicyStatus is what the controller last saw and decided.
type OperatorPolicyStatus struct {
	// Compliant sums up the conditions. Clearing it has the policy evaluated again.
	// +kubebuilder:validation:Enum=Compliant;NonCompliant;Pending;Terminating
	Compliant Compliance `json:"compliant,omitempty"`

	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Installed is the name of the running CSV. It moves only when an upgrade has succeeded.
	Installed string `json:"installed,omitempty"`

	// Pending is the upgrade or first install on offer.
	Pending *PendingUpgrade `json:"pending,omitempty"`

	// Failed is an approved upgrade that did not succeed.
	Failed *FailedUpgrade `json:"failed,omitempty"`

	// Conditions has one entry for each kind of object, and Compliant for them all.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// RelatedObjects are the objects that were judged.
	// +listType=atomic
	RelatedObjects []RelatedObject `json:"relatedObjects,omitempty"`

	// History holds the last ten messages of the Compliant condition, newest first.
	// +listType=atomic
	History []HistoryEntry `json:"history,omitempty"`

	// ResolvedSubscriptionLabel is <package>.<namespace>, as in the label that OLM puts on the operator's objects.
	ResolvedSubscriptionLabel string `json:"resolvedSubscriptionLabel,omitempty"`

	// OverlappingPolicies lists the enforced policies for this operator as <name>.<namespace>, if there
	// are several. None of them acts.
	// +listType=atomic
	OverlappingPolicies []string `json:"overlappingPolicies,omitempty"`

	// SubscriptionInterventionTime is when a CSV that OLM calls unreferenced will be linked to its Subscription.
	SubscriptionInterventionTime *metav1.Time `json:"subscriptionInterventionTime,omitempty"`
}

// PendingUpgrade is an upgrade on offer, and why it waits.
type PendingUpgrade struct {
	// CSV is the name of the CSV on offer.
	CSV string `json:"csv"`
	// Version is that CSV's version.
	Version string `json:"version,omitempty"`
	// InstallPlan is the name of OLM's plan. It is empty for a policy with a catalog.
	InstallPlan string `json:"installPlan,omitempty"`
	// Digest identifies what was checked. An approval holds for this content alone.
	Digest string `json:"digest,omitempty"`
	// ChannelHead is the channel's newest CSV at the time when the offer was first seen.
	ChannelHead string `json:"channelHead,omitempty"`
	// Reason says in a word why the upgrade waits, such as Held or OutsideWindow. Later versions may add words.
	Reason string `json:"reason"`
	// Message says so in full, with the way out.
	Message string `json:"message"`
	// NextWindow is when the window that the upgrade needs opens.
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// Findings are what the checks found, gravest first. A long list is cut short.
	// +listType=atomic
	Findings []Finding `json:"findings,omitempty"`
}

// FailedUpgrade is an approved upgrade that did not succeed.
type FailedUpgrade struct {
	// CSV is the name of the CSV that was to be installed.
	CSV string `json:"csv"`
	// Message says what went wrong.
	Message string `json:"message,omitempty"`
}

// Finding is one cause of harm or risk in an upgrade.
type Finding struct {
	// ID names the finding in checks.accept.
	ID string `json:"id"`
	// Check is the check that found it.
	Check string `json:"check"`
	// Severity is block, warn or info.
	Severity string `json:"severity"`
	// Path is the field concerned.
	Path string `json:"path,omitempty"`
	// Count is the number of objects touched.
	Count int32 `json:"count,omitempty"`
	// Objects are the first of them.
	// +listType=atomic
	Objects []ObjectID `json:"objects,omitempty"`
	// Message says what would happen.
	Message string `json:"message"`
	// Details are further lines, such as one for each new permission.
	// +listType=atomic
	Details []string `json:"details,omitempty"`
	// Fix is the way out.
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

// RelatedObject is the verdict on one object.
type RelatedObject struct {
	// Object is the object judged. The name "-" stands for none found.
	Object ObjectReference `json:"object"`
	// Compliant is the verdict. It is empty for an object that removalBehavior keeps.
	Compliant Compliance `json:"compliant,omitempty"`
	// Reason explains the verdict.
	Reason string `json:"reason,omitempty"`
	// Properties are set for an object that exists.
	Properties *ObjectProperties `json:"properties,omitempty"`
}

// ObjectReference has the head of an object's manifest.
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

// ObjectProperties tells one object from a later one of the same name.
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
