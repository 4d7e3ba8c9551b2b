package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Window is a recurring time during which an upgrade may start.
type Window struct {
	// Schedule says when the window opens, in cron's five fields: "0 2 * * SAT".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// Duration is how long it stays open, such as 4h or 90m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a positive duration, such as 4h or 90m"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is the schedule's IANA time zone, such as Europe/Berlin. Unset means UTC.
	TimeZone string `json:"timeZone,omitempty"`
}

// Checks says how the findings of the upgrade checks affect approval.
type Checks struct {
	// Mode is enforce (the default), in which a blocking finding holds the upgrade; warn, which only reports findings;
	// or "off", which must be quoted in YAML.
	Mode ChecksMode `json:"mode,omitempty"`

	// Accept lists check names or finding IDs whose blocking findings become warnings. A policy cannot accept
	// data-loss; only a person can.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.all(name, !name.startsWith('data-loss'))",message="a policy cannot accept data-loss; use opgrade approve --accept data-loss, which saves the instances first"
	Accept []string `json:"accept,omitempty"`

	// Deny lists check names or finding IDs whose warnings become blocking. Accept takes precedence over Deny.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=1024
	Deny []string `json:"deny,omitempty"`
}

// ChecksMode says whether checks run, and whether they hold an upgrade.
//
// +kubebuilder:validation:Enum=enforce;warn;off
type ChecksMode string

// The modes of the checks.
const (
	ChecksEnforce ChecksMode = "enforce"
	ChecksWarn    ChecksMode = "warn"
	ChecksOff     ChecksMode = "off"
)

// ComplianceConfig says, for each of several situations, whether the policy is Compliant or NonCompliant.
type ComplianceConfig struct {
	// CatalogSourceUnhealthy applies when the CatalogSource is missing or not ready.
	// +kubebuilder:default=Compliant
	// +kubebuilder:validation:Enum=Compliant;NonCompliant
	CatalogSourceUnhealthy Compliance `json:"catalogSourceUnhealthy,omitempty"`

	// DeploymentsUnavailable applies when one of the operator's Deployments has unavailable replicas.
	// +kubebuilder:default=NonCompliant
	// +kubebuilder:validation:Enum=Compliant;NonCompliant
	DeploymentsUnavailable Compliance `json:"deploymentsUnavailable,omitempty"`

	// UpgradesAvailable applies when an upgrade waits for approval.
	// +kubebuilder:default=Compliant
	// +kubebuilder:validation:Enum=Compliant;NonCompliant
	UpgradesAvailable Compliance `json:"upgradesAvailable,omitempty"`

	// DeprecationsPresent applies when the package, its channel or the installed bundle is deprecated.
	// +kubebuilder:default=Compliant
	// +kubebuilder:validation:Enum=Compliant;NonCompliant
	DeprecationsPresent Compliance `json:"deprecationsPresent,omitempty"`

	// MinorChannelUpgradeAvailable is accepted for compatibility with Open Cluster Management, and has no effect.
	// +kubebuilder:validation:Enum=Compliant;NonCompliant
	MinorChannelUpgradeAvailable Compliance `json:"minorChannelUpgradeAvailable,omitempty"`
}

// Compliance says whether the cluster is as a policy asks.
type Compliance string

// The states of compliance. Only a related object can be Inapplicable.
const (
	Compliant    Compliance = "Compliant"
	NonCompliant Compliance = "NonCompliant"
	Inapplicable Compliance = "Inapplicable"
)
