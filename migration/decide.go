package migration

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Target says who wants to migrate instances, and to which version.
type Target struct {
	// Version is the version to migrate to.
	Version string
	// Unversioned is the version that an instance with none counts as: Version to take it for new,
	// "0.0.0" to run every step. If it is empty, such an instance is left behind.
	Unversioned string
	// Owner is the caller's identity, as <namespace>.<operator name>. Instances that have another owner are left behind.
	Owner string
	// AnyOwner makes no instance foreign, whoever owns it.
	AnyOwner bool
	// OwnerLabel replaces the label [OwnerLabel].
	OwnerLabel string
}

// Validate reports a version that does not parse.
func (t Target) Validate() error {
	_, toErr := parseVersion(t.Version)
	_, fromErr := parseVersion(cmp.Or(t.Unversioned, t.Version))
	return cmp.Or(toErr, fromErr)
}

// Verdict says where an instance stands against a [Target].
type Verdict string

// The verdicts.
const (
	// Current instances are at the target's version.
	Current Verdict = "current"
	// Due instances are behind, and may be migrated.
	Due Verdict = "due"
	// LeftBehind instances may not be migrated, for a [Reason].
	LeftBehind Verdict = "left-behind"
	// Newer instances are past the target's version, and are never stamped down.
	Newer Verdict = "newer"
)

// Reason says why an instance is left behind. Its values suit a condition's or an event's reason.
type Reason string

// The reasons, in the order in which they are looked for.
const (
	ReasonForeignOwner   Reason = "ForeignOwner"
	ReasonUnmanaged      Reason = "Unmanaged"
	ReasonInvalidSetting Reason = "InvalidSetting"
	ReasonInvalidVersion Reason = "InvalidVersion"
	ReasonStrategyNone   Reason = "StrategyNone"
	ReasonNoVersion      Reason = "NoVersion"
)

// Decision is what an instance says about itself, and what follows from that.
type Decision struct {
	// Verdict is about migration only: an unmanaged or foreign instance can be Current or Newer.
	// Whether to reconcile follows from State and Foreign.
	Verdict Verdict
	// Reason is set for LeftBehind.
	Reason Reason
	// Message explains LeftBehind and Newer to a person.
	Message string

	// State and Strategy are empty if the instance has a value that means nothing.
	State    State
	Strategy Strategy
	// Owner is empty if nobody has claimed the instance.
	Owner string
	// Foreign reports that Owner is someone other than the target's.
	Foreign bool
	// Version is the version to migrate from. It is empty if that is unknown.
	Version string
	// Assumed reports that the instance has no version, so that Version is the target's Unversioned.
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
