package migration

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Target describes the version that instances should be migrated to, and which operator is migrating them.
type Target struct {
	// Version is the version to migrate to.
	Version string
	// Unversioned is the version assumed for an instance that has no recorded version. Set it to Version to treat such
	// an instance as new, or to "0.0.0" to run every step. If it is empty, the instance is not migrated.
	Unversioned string
	// Owner is the caller's identity, in the form <namespace>.<operator name>. Instances that have another owner are
	// not migrated.
	Owner string
	// AnyOwner allows migrating an instance regardless of who owns it.
	AnyOwner bool
	// OwnerLabel is the label that records an instance's owner. It defaults to the constant [OwnerLabel].
	OwnerLabel string
}

// Validate returns an error if Version or Unversioned is not a valid version.
func (t Target) Validate() error {
	_, toErr := parseVersion(t.Version)
	_, fromErr := parseVersion(cmp.Or(t.Unversioned, t.Version))
	return cmp.Or(toErr, fromErr)
}

// Verdict says whether an instance needs to be migrated to a [Target], and whether it may be.
type Verdict string

// The verdicts.
const (
	// Current instances are at the target's version.
	Current Verdict = "current"
	// Due instances are at an older version and may be migrated.
	Due Verdict = "due"
	// LeftBehind instances may not be migrated, for a [Reason].
	LeftBehind Verdict = "left-behind"
	// Newer instances are at a later version than the target. Their recorded version is never lowered.
	Newer Verdict = "newer"
)

// Reason says why an instance is not migrated. Its values can be used as the reason of a condition or an event.
type Reason string

// The reasons are listed in order of precedence.
const (
	ReasonForeignOwner   Reason = "ForeignOwner"
	ReasonUnmanaged      Reason = "Unmanaged"
	ReasonInvalidSetting Reason = "InvalidSetting"
	ReasonInvalidVersion Reason = "InvalidVersion"
	ReasonStrategyNone   Reason = "StrategyNone"
	ReasonNoVersion      Reason = "NoVersion"
)

// Decision holds an instance's migration settings, owner and version, and the resulting verdict.
type Decision struct {
	// Verdict concerns only migration, so an unmanaged or foreign instance can be Current or Newer. Use State and
	// Foreign to decide whether to reconcile the instance.
	Verdict Verdict
	// Reason is set if Verdict is LeftBehind.
	Reason Reason
	// Message is a human-readable explanation of the verdicts LeftBehind and Newer.
	Message string

	// State is the instance's management state. It is empty if the instance has an invalid value.
	State State
	// Strategy is the instance's upgrade strategy. It is empty if the instance has an invalid value.
	Strategy Strategy
	// Owner is the operator that the instance's labels name as its owner. It is empty if they name none.
	Owner string
	// Foreign is true if the instance's owner is not the target's Owner.
	Foreign bool
	// Version is the version to migrate from. It is empty if that is unknown.
	Version string
	// Assumed is true if the instance has no recorded version, and Version was taken from the target's Unversioned.
	Assumed bool
}

// Decide says whether o may be migrated to the target. It does not change o.
func Decide(o *unstructured.Unstructured, t Target) Decision {
	state, stateErr := stateOf(o)
	strategy, strategyErr := strategyOf(o)
	version, versionErr := versionOf(o)
	d := Decision{State: state, Strategy: strategy, Owner: OwnerOf(o, t.OwnerLabel), Version: version}
	d.Foreign = !t.AnyOwner && d.Owner != "" && d.Owner != OwnerValue(t.Owner)
	if version == "" && versionErr == nil && t.Unversioned != "" {
		d.Version, d.Assumed = t.Unversioned, true
	}
	settingErr := cmp.Or(stateErr, strategyErr)
	versionErr = cmp.Or(versionErr, t.Validate())
	readable := d.Version != "" && versionErr == nil && settingErr == nil

	switch order := compareVersions(d.Version, t.Version); {
	case readable && order == 0:
		d.Verdict = Current
	case readable && order > 0:
		d.Verdict, d.Message = Newer, fmt.Sprintf("its version %s is newer than %s", d.Version, t.Version)
	case d.Foreign:
		d.leave(ReasonForeignOwner, "it is owned by "+d.Owner)
	case state == Unmanaged:
		d.leave(ReasonUnmanaged, "it is unmanaged")
	case settingErr != nil:
		d.leave(ReasonInvalidSetting, settingErr.Error())
	case versionErr != nil:
		d.leave(ReasonInvalidVersion, versionErr.Error())
	case strategy == None:
		d.leave(ReasonStrategyNone, "its upgrade strategy is None")
	case d.Version == "":
		d.leave(ReasonNoVersion, "it has no version")
	default:
		d.Verdict = Due
	}
	return d
}

func (d *Decision) leave(reason Reason, message string) {
	d.Verdict, d.Reason, d.Message = LeftBehind, reason, message
}
