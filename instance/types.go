package instance

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/migration"
)

// ConditionUpToDate is the type of the condition that says whether an instance's spec is written for the operator's
// version, and if not, why.
const ConditionUpToDate = "UpToDate"

// The reasons of [ConditionUpToDate].
const (
	// ReasonCurrent is the only reason with which the condition is true.
	ReasonCurrent = "Current"
	// ReasonMigrationFailed means that a step failed, or that the API server refused its result.
	ReasonMigrationFailed = "MigrationFailed"
	// ReasonNewerThanOperator means that a later version of the operator has migrated the instance.
	ReasonNewerThanOperator = "NewerThanOperator"
	// ReasonGitBehind means that the instance is migrated in memory only. See [Options.GitOps].
	ReasonGitBehind = "GitBehind"
	// ReasonReverted means that a manifest with an older version was applied over a migrated instance.
	ReasonReverted = "Reverted"
	// ReasonUnmanaged means that the instance's management state is unmanaged.
	ReasonUnmanaged = string(migration.ReasonUnmanaged)
	// ReasonStrategyNone means that the instance is behind, and its upgrade strategy is None.
	ReasonStrategyNone = string(migration.ReasonStrategyNone)
	// ReasonInvalidSetting means that the management state or the upgrade strategy is none of the known values.
	ReasonInvalidSetting = string(migration.ReasonInvalidSetting)
	// ReasonInvalidVersion means that the instance's version does not parse.
	ReasonInvalidVersion = string(migration.ReasonInvalidVersion)
)

// Spec holds an instance's two settings. Embed it in the spec's type with `json:",inline"`.
// Without it, users set [migration.StateAnnotation] and [migration.StrategyAnnotation].
type Spec struct {
	// ManagementState says whether the operator reconciles and upgrades this instance. It does when unset.
	// +optional
	// +kubebuilder:validation:Enum=managed;unmanaged
	ManagementState migration.State `json:"managementState,omitempty"`

	// UpgradeStrategy says how this instance follows a new operator. Merge, the default, migrates it and
	// keeps what you set. Override migrates it, and the operator's values win. None never migrates it.
	// +optional
	// +kubebuilder:validation:Enum=Merge;Override;None;merge;override;none;automatic
	UpgradeStrategy migration.Strategy `json:"upgradeStrategy,omitempty"`
}

// Status holds what the wrapper reports. Embed it in the status's type with `json:",inline"`.
type Status struct {
	// Version is the version of the operator that the spec is written for.
	// +optional
	Version string `json:"version,omitempty"`

	// Conditions holds UpToDate, and the operator's own conditions.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DeepCopyInto copies s into out, as generated code expects.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.Conditions = slices.Clone(s.Conditions)
}
