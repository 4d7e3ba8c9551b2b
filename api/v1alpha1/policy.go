package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// OperatorPolicy says which operator runs, at which versions, and when it may be upgraded. The controller reads only
// policies in its own namespace. Deleting a policy uninstalls nothing.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Package,type=string,JSONPath=`.spec.subscription.name`
// +kubebuilder:printcolumn:name=Action,type=string,JSONPath=`.spec.remediationAction`
// +kubebuilder:printcolumn:name=Compliant,type=string,JSONPath=`.status.compliant`
// +kubebuilder:printcolumn:name=Installed,type=string,JSONPath=`.status.installed`
// +kubebuilder:printcolumn:name=Pending,type=string,JSONPath=`.status.pending.csv`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name=Window,type=string,JSONPath=`.status.pending.nextWindow`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Summary,type=string,JSONPath=`.status.summary`
type OperatorPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy asks for.
	Spec OperatorPolicySpec `json:"spec"`

	// Status is what the controller last saw and decided.
	// +optional
	Status OperatorPolicyStatus `json:"status,omitzero"`
}

// OperatorPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type OperatorPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OperatorPolicy `json:"items"`
}

// OperatorPolicySpec is what a policy asks for.
//
// +kubebuilder:validation:XValidation:rule="!has(self.catalog) || has(self.subscription.__namespace__)",message="subscription.namespace is required with catalog"
// +kubebuilder:validation:XValidation:rule="has(self.catalog) || !has(self.registry)",message="registry needs catalog; under OLM, configure the mirrors on the nodes"
// +kubebuilder:validation:XValidation:rule="has(self.catalog) || !has(self.patches) && !has(self.skip)",message="patches and skip need catalog; under OLM, use subscription.config"
type OperatorPolicySpec struct {
	// RemediationAction is inform, which only reports, or enforce, which also changes the cluster.
	// +kubebuilder:default=inform
	RemediationAction RemediationAction `json:"remediationAction,omitempty"`

	// ComplianceType says whether the operator must be installed (musthave) or must not be (mustnothave).
	ComplianceType ComplianceType `json:"complianceType"`

	// Severity labels the policy's compliance metric, and has no other effect.
	// +kubebuilder:validation:Enum=low;Low;medium;Medium;high;High;critical;Critical
	Severity string `json:"severity,omitempty"`

	// Subscription names the operator, and where it comes from.
	Subscription Subscription `json:"subscription"`

	// OperatorGroup is the group that the operator's namespace must have. If unset, any single existing group is
	// accepted, and a group for all namespaces is created if there is none.
	OperatorGroup *OperatorGroup `json:"operatorGroup,omitempty"`

	// UpgradeApproval is Automatic (the default) or None, which requires a person to approve upgrades. A first install
	// is approved either way.
	UpgradeApproval UpgradeApproval `json:"upgradeApproval,omitempty"`

	// Versions limits what is approved, by CSV name or by a range such as ">=1.1.0 <3.0.0". Empty allows any.
	// +listType=atomic
	Versions []string `json:"versions,omitempty"`

	// Upgrades is how far an automatic upgrade may go from the installed version: Patch, Minor or Any (the default).
	// A person must approve an upgrade that goes further.
	Upgrades UpgradeLimit `json:"upgrades,omitempty"`

	// MinAge is how long an upgrade waits after the controller first saw its version on offer, such as 72h. A first
	// install does not wait.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration in hours, minutes or seconds, such as 72h"
	MinAge *metav1.Duration `json:"minAge,omitempty"`

	// Windows are the times at which an upgrade may start. An empty list allows any time. A first install does not wait
	// for a window.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Windows []Window `json:"windows,omitempty"`

	// Checks says how the findings of the upgrade checks affect approval.
	// +optional
	Checks Checks `json:"checks,omitzero"`

	// Catalog makes opgrade install the operator itself, from this catalog. If unset, OLM installs the operator.
	Catalog *Catalog `json:"catalog,omitempty"`

	// Registry lists mirrors for the images of the catalog, its bundles and the operator's workloads. It needs catalog.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Registry []Mirror `json:"registry,omitempty"`

	// Patches change objects of the bundle. Each is one document of a file for opgrade apply --patch. They need catalog.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Patches []runtime.RawExtension `json:"patches,omitempty"`

	// Skip lists objects of the bundle to leave out, each as KIND/NAME. It needs catalog.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Skip []string `json:"skip,omitempty"`

	// RemovalBehavior says which kinds of object an enforced mustnothave policy deletes.
	// +optional
	// +kubebuilder:default={}
	RemovalBehavior RemovalBehavior `json:"removalBehavior,omitzero"`

	// ComplianceConfig says which situations make the policy NonCompliant.
	// +optional
	// +kubebuilder:default={}
	ComplianceConfig ComplianceConfig `json:"complianceConfig,omitzero"`
}

// RemediationAction says whether a policy changes the cluster.
//
// +kubebuilder:validation:Enum=inform;Inform;enforce;Enforce
type RemediationAction string

// The remediation actions. A policy may capitalise them, so compare with strings.EqualFold.
const (
	RemediationInform  RemediationAction = "inform"
	RemediationEnforce RemediationAction = "enforce"
)

// ComplianceType says whether the operator is wanted.
//
// +kubebuilder:validation:Enum=musthave;mustnothave
type ComplianceType string

// The compliance types.
const (
	MustHave    ComplianceType = "musthave"
	MustNotHave ComplianceType = "mustnothave"
)

// UpgradeApproval says who approves upgrades.
//
// +kubebuilder:validation:Enum=Automatic;None
type UpgradeApproval string

// The kinds of upgrade approval.
const (
	ApprovalAutomatic UpgradeApproval = "Automatic"
	ApprovalNone      UpgradeApproval = "None"
)

// UpgradeLimit says which parts of its version an automatic upgrade may change.
//
// +kubebuilder:validation:Enum=Patch;Minor;Any
type UpgradeLimit string

// The limits of an automatic upgrade.
const (
	// UpgradesPatch keeps the major and the minor version.
	UpgradesPatch UpgradeLimit = "Patch"
	// UpgradesMinor keeps the major version.
	UpgradesMinor UpgradeLimit = "Minor"
	// UpgradesAny sets no limit.
	UpgradesAny UpgradeLimit = "Any"
)
