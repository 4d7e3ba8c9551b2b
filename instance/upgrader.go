package instance

import (
	"fmt"
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/migration"
)

// upgrader works out what to do with an instance. It uses no client, and never changes what it is given.
type upgrader struct {
	target migration.Target
	rules  *migration.Rules
	gitOps bool
}

// outcome is all that one reconcile does with an instance of this operator.
type outcome struct {
	// store is the instance as the cluster should hold it.
	store *unstructured.Unstructured
	// show is the instance as the reconciler should see it, or nil to keep it from the reconciler.
	show         *unstructured.Unstructured
	shownVersion string
	// report is about the stored instance.
	report report
	// migrated is set if store holds the result of a migration.
	migrated *migration.Result
	// failure asks for a retry.
	failure error
}

func (u upgrader) outcome(o *unstructured.Unstructured, d migration.Decision) outcome {
	o = u.claim(o, d)
	if u.gitOps && d.Verdict != migration.Newer && annotatedVersion(o) != d.Version && d.Version != "" {
		// A commit was reverted. No step is ever stored here, so the annotation alone says what the spec is written for.
		file := o.DeepCopy()
		delete(file.Object, "status")
		out := u.outcomeOfClaimed(o, migration.Decide(file, u.target))
		out.report.version = d.Version
		return out
	}
	return u.outcomeOfClaimed(o, d)
}

// outcomeOfClaimed holds an instance back, or else migrates it.
func (u upgrader) outcomeOfClaimed(o *unstructured.Unstructured, d migration.Decision) outcome {
	switch annotated := annotatedVersion(o); {
	case d.State == migration.Unmanaged:
		return u.withhold(o, report{version: d.Version, reason: ReasonUnmanaged,
			message: "The operator neither reconciles nor migrates this instance, as it is unmanaged."})
	case d.State == "" || d.Version == "": // An unreadable state may mean unmanaged, and an unreadable version any.
		return u.withhold(o, report{version: d.Version, reason: string(d.Reason), message: "Not reconciled: " + d.Message + "."})
	case d.Verdict == migration.LeftBehind:
		return u.hold(o, report{version: d.Version, reason: string(d.Reason),
			message: fmt.Sprintf("Not migrated from %s to %s: %s.", d.Version, u.target.Version, d.Message)})
	case d.Verdict == migration.Newer:
		return u.hold(o, report{version: d.Version, reason: ReasonNewerThanOperator,
			message: fmt.Sprintf("The spec is written for %s, and the operator is %s; it is reconciled as it is.", d.Version, u.target.Version)})
	case d.Verdict == migration.Current && annotated != d.Version: // To stamp it again would start a fight with whatever applied it.
		return u.hold(o, report{version: d.Version, reason: ReasonReverted,
			message: fmt.Sprintf("A manifest for %s was applied after the migration to %s, and no step runs twice; "+
				"update the file with opgrade instances migrate -f.", annotated, d.Version)})
	case d.Strategy == migration.None && (!d.Assumed || u.gitOps):
		return u.hold(o, current(d.Version))
	}
	return u.migrate(o, d)
}

// claim returns a copy with an owner and a version. Even an unmanaged instance needs its version now,
// or a later operator would take it for new and skip the steps in between.
func (u upgrader) claim(o *unstructured.Unstructured, d migration.Decision) *unstructured.Unstructured {
	o = o.DeepCopy()
	if !u.target.AnyOwner && o.GetLabels()[u.target.OwnerLabel] == "" {
		migration.SetOwner(o, u.target.OwnerLabel, u.target.Owner)
	}
	if annotatedVersion(o) == "" && d.Version != "" {
		_ = unstructured.SetNestedField(o.Object, d.Version, "metadata", "annotations", migration.VersionAnnotation) // The server sends maps.
	}
	return o
}

// migrate takes current instances as well as due ones, as their defaults may need filling in.
func (u upgrader) migrate(o *unstructured.Unstructured, d migration.Decision) outcome {
	strategy := d.Strategy
	if strategy == migration.None { // A new instance gets today's defaults, so that None has them to keep.
		strategy = migration.Merge
	}
	result, err := u.rules.Migrate(o, d.Version, u.target.Version, strategy)
	if err != nil {
		return u.fail(o, d, err)
	}
	due := d.Verdict == migration.Due
	out := outcome{store: o, show: result.Object, shownVersion: u.target.Version, report: current(d.Version)}
	switch {
	case u.gitOps && due && u.needsEditing(o, result.Object, strategy):
		out.report.reason = ReasonGitBehind
		out.report.message = fmt.Sprintf("The file in Git is written for %s, and is migrated to %s in memory only; "+
			"update it with opgrade instances migrate -f.", d.Version, u.target.Version)
		out.report.warnings = result.Warnings
	case u.gitOps:
		out.report.message = fmt.Sprintf("The spec needs no change for %s.", u.target.Version)
	case due:
		out.store, out.migrated, out.report = result.Object, &result, current(u.target.Version)
	case d.Assumed || !sameContent(o, result.Object):
		out.store = result.Object
	default:
		out.show = o
	}
	return out
}

// needsEditing reports whether migrating o does more than the defaults would do to the same file at the new version.
func (u upgrader) needsEditing(o, migrated *unstructured.Unstructured, strategy migration.Strategy) bool {
	relabelled, err := u.rules.Migrate(o, u.target.Version, u.target.Version, strategy)
	return err != nil || !sameContent(relabelled.Object, migrated)
}

// fail leaves the spec as it is. The reconciler would render an old spec with new code, so it has to wait.
func (u upgrader) fail(o *unstructured.Unstructured, d migration.Decision, cause error) outcome {
	out := u.withhold(u.claim(o, d), report{version: d.Version, reason: ReasonMigrationFailed,
		message: fmt.Sprintf("Not migrated from %s to %s, and not reconciled: %v", d.Version, u.target.Version, cause)})
	out.failure = fmt.Errorf("migrate from %s to %s: %w", d.Version, u.target.Version, cause)
	return out
}

// hold shows the reconciler an instance at its own version, with that version's defaults where it has no value.
func (u upgrader) hold(o *unstructured.Unstructured, r report) outcome {
	out := outcome{store: o, show: o, shownVersion: r.version, report: r}
	bare := o.DeepCopy()
	bare.SetAnnotations(nil) // Without the record of which values are the operator's, none of them moves.
	// Defaults that do not suit the spec of another version are left out.
	if filled, err := u.rules.Migrate(bare, r.version, r.version, migration.Merge); err == nil {
		out.show = filled.Object
		out.show.SetAnnotations(o.GetAnnotations())
	}
	return out
}

// withhold keeps an instance from the reconciler, but never stands in the way of its deletion.
func (u upgrader) withhold(o *unstructured.Unstructured, r report) outcome {
	if o.GetDeletionTimestamp() != nil {
		return u.hold(o, r)
	}
	return outcome{store: o, report: r}
}

func annotatedVersion(o *unstructured.Unstructured) string {
	return strings.TrimSpace(o.GetAnnotations()[migration.VersionAnnotation])
}

// sameContent compares instances without the annotations in which opgrade keeps its own records.
func sameContent(a, b *unstructured.Unstructured) bool {
	content := func(o *unstructured.Unstructured) map[string]any {
		o = o.DeepCopy()
		annotations := o.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "opgrade.dev/") })
		o.SetAnnotations(annotations)
		return o.Object
	}
	return reflect.DeepEqual(content(a), content(b))
}
