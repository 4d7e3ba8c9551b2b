package instance

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/migration"
)

// upgrader decides what to do with an instance. It makes no API calls and does not modify its arguments.
type upgrader struct {
	target migration.Target
	rules  *migration.Rules
	gitOps bool
}

// outcome is the result that one reconcile should produce for an instance that this operator owns.
type outcome struct {
	// store is the instance as the cluster should hold it.
	store *unstructured.Unstructured
	// show is the instance to pass to the reconciler, or nil if the reconciler must not be called. shownVersion is the
	// version that its spec is written for.
	show         *unstructured.Unstructured
	shownVersion string
	// report describes the stored instance.
	report report
	// migrated is set if store holds the result of a migration.
	migrated *migration.Result
	// failure is the migration error, which is returned to the controller so that it retries.
	failure error
}

func (u upgrader) outcome(o *unstructured.Unstructured, d migration.Decision) outcome {
	o = u.claim(o, d)
	if u.gitOps && d.Verdict != migration.Newer && annotatedVersion(o) != d.Version && d.Version != "" {
		// The version annotation differs from status.version, for example because a commit was reverted. With
		// Options.GitOps, the wrapper never writes a migrated spec, so only the annotation says which version the spec
		// is written for. The decision is therefore made again without the status.
		file := o.DeepCopy()
		delete(file.Object, "status")
		out := u.outcomeOfClaimed(o, migration.Decide(file, u.target))
		out.report.version = d.Version
		return out
	}
	return u.outcomeOfClaimed(o, d)
}

// outcomeOfClaimed decides whether to migrate an instance, reconcile it as it is, or skip it. The caller must first
// pass the instance through the method claim, which sets its owner label and version annotation.
func (u upgrader) outcomeOfClaimed(o *unstructured.Unstructured, d migration.Decision) outcome {
	switch annotated := annotatedVersion(o); {
	case d.State == migration.Unmanaged:
		return u.skipReconcile(o, report{version: d.Version, reason: ReasonUnmanaged,
			message: "The operator neither reconciles nor migrates this instance, as it is unmanaged."})
	case d.State == "" || d.Version == "":
		// The management state or the version is invalid, so reconciling is not safe. The user may have meant
		// "unmanaged", and the spec could be written for any version.
		return u.skipReconcile(o, report{
			version: d.Version,
			reason:  string(d.Reason),
			message: "Not reconciled: " + d.Message + ".",
		})
	case d.Verdict == migration.LeftBehind:
		return u.reconcileAsIs(o, report{version: d.Version, reason: string(d.Reason),
			message: fmt.Sprintf("Not migrated from %s to %s: %s.", d.Version, u.target.Version, d.Message)})
	case d.Verdict == migration.Newer:
		return u.reconcileAsIs(o, report{version: d.Version, reason: ReasonNewerThanOperator,
			message: fmt.Sprintf("The spec is written for %s, and the operator is %s; it is reconciled as it is.",
				d.Version, u.target.Version)})
	case d.Verdict == migration.Current && annotated != d.Version:
		// The annotation is not updated, because the tool that applied the manifest would revert it again.
		return u.reconcileAsIs(o, report{version: d.Version, reason: ReasonReverted,
			message: fmt.Sprintf("A manifest for %s was applied after the migration to %s, and no step runs twice; "+
				"update the file with opgrade instances migrate -f.", annotated, d.Version)})
	case d.Strategy == migration.None && (!d.Assumed || u.gitOps):
		return u.reconcileAsIs(o, current(d.Version))
	}
	return u.migrate(o, d)
}

// claim returns a copy of o with its owner label and version annotation set. Even an unmanaged instance gets its
// version now, or a later operator would treat it as new and skip the steps in between.
func (u upgrader) claim(o *unstructured.Unstructured, d migration.Decision) *unstructured.Unstructured {
	o = o.DeepCopy()
	if !u.target.AnyOwner && o.GetLabels()[u.target.OwnerLabel] == "" {
		migration.SetOwner(o, u.target.OwnerLabel, u.target.Owner)
	}
	if annotatedVersion(o) == "" && d.Version != "" {
		// This cannot fail, because metadata and annotations from the server are always maps.
		_ = unstructured.SetNestedField(o.Object, d.Version, "metadata", "annotations", migration.VersionAnnotation)
	}
	return o
}

// migrate runs the rules on an instance. It is also called for current instances, which may need defaults filled in.
func (u upgrader) migrate(o *unstructured.Unstructured, d migration.Decision) outcome {
	strategy := d.Strategy
	// A new instance with the strategy None gets the current defaults once, and keeps them from then on.
	if strategy == migration.None {
		strategy = migration.Merge
	}
	result, err := u.rules.MigrateLive(o, d.Version, u.target.Version, strategy)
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
	case d.Assumed || !migration.SameContent(o, result.Object):
		out.store = result.Object
	default:
		out.show = o
	}
	return out
}

// needsEditing reports whether the manifest of o in Git must be edited, which is the case if the migration changes more
// than the new version's defaults would.
func (u upgrader) needsEditing(o, migrated *unstructured.Unstructured, strategy migration.Strategy) bool {
	relabelled, err := u.rules.MigrateLive(o, u.target.Version, u.target.Version, strategy)
	return err != nil || !migration.SameContent(relabelled.Object, migrated)
}

// fail returns the outcome of a failed migration. The spec stays unchanged and the reconciler is skipped, because new
// code must not act on an old spec.
func (u upgrader) fail(o *unstructured.Unstructured, d migration.Decision, cause error) outcome {
	out := u.skipReconcile(u.claim(o, d), report{version: d.Version, reason: ReasonMigrationFailed,
		message: fmt.Sprintf("Not migrated from %s to %s, and not reconciled: %v", d.Version, u.target.Version, cause)})
	out.failure = fmt.Errorf("migrate from %s to %s: %w", d.Version, u.target.Version, cause)
	return out
}

// reconcileAsIs passes an instance to the reconciler without migrating it. Unset fields get the defaults of the
// instance's own version.
func (u upgrader) reconcileAsIs(o *unstructured.Unstructured, r report) outcome {
	out := outcome{store: o, show: o, shownVersion: r.version, report: r}
	bare := o.DeepCopy()
	// Migrate updates the values that an annotation records as defaults. Without the annotations, it only fills in
	// unset fields.
	bare.SetAnnotations(nil)
	// If the defaults cannot be applied to a spec of this version, the instance is passed on without them.
	if filled, err := u.rules.MigrateLive(bare, r.version, r.version, migration.Merge); err == nil {
		out.show = filled.Object
		out.show.SetAnnotations(o.GetAnnotations())
	}
	return out
}

// skipReconcile returns an outcome that does not call the reconciler. An instance that is being deleted is passed on
// anyway, so that the reconciler can remove its finalizer.
func (u upgrader) skipReconcile(o *unstructured.Unstructured, r report) outcome {
	if o.GetDeletionTimestamp() != nil {
		return u.reconcileAsIs(o, r)
	}
	return outcome{store: o, report: r}
}

func annotatedVersion(o *unstructured.Unstructured) string {
	return strings.TrimSpace(o.GetAnnotations()[migration.VersionAnnotation])
}
