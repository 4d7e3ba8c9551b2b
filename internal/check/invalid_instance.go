package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/text"
)

// The variants of invalid-instance.
const (
	// unusedVersion marks a rejection at a version that the instance is not known to be written through.
	unusedVersion = "unused-version"
	// invalidAlready marks a further error in an instance that the old schema refuses too.
	invalidAlready = "invalid-already"
	// throughStatus marks a rule on the whole instance that is broken only because of the instance's status.
	throughStatus = "through-status"
	// outOfRange marks a number that does not fit its format, such as int32. Only some versions of Kubernetes reject
	// that.
	outOfRange = "out-of-range"
	// redefinedCRD marks a change of scope or kind.
	redefinedCRD = "definition"
)

// formerErrors summarises the validation errors that an instance already has under the old schema.
type formerErrors struct {
	// invalid is true if there is an error outside the status.
	invalid bool
	// unwritable is true if the server already rejects every write of the instance.
	unwritable bool
	// paths maps each path that has an error to whether that error makes the server reject every write.
	paths map[string]bool
}

// include reports whether the problem is no worse than one that the instance had at the same path.
func (f formerErrors) include(problem crd.Problem) bool {
	anyWrite, known := f.paths[problem.Path.String()]
	return known && (anyWrite || !problem.AnyWrite)
}

// invalid returns a violation for each validation error that the target version adds to those the instance already
// has.
func (t *instanceCheck) invalid(ctx context.Context, to target) []violation {
	problems := t.problems(ctx, to)
	if len(problems) == 0 {
		return nil
	}
	former := formerErrors{paths: map[string]bool{}}
	for _, old := range to.baseline.Validate(ctx, t.at(to.baseline, t.live.Object.Object)) {
		if old.OutOfRange() { // The cluster accepted this value, so the instance does not count as invalid already.
			problems = slices.DeleteFunc(problems, func(p crd.Problem) bool { return p.String() == old.String() })
			continue
		}
		former.invalid = former.invalid || !old.Path.InStatus()
		former.unwritable = former.unwritable || old.AnyWrite
		former.paths[old.Path.String()] = former.paths[old.Path.String()] || old.AnyWrite
	}
	var violations []violation
	for _, problem := range problems {
		// The upgrade did not cause an old error, but without ratcheting that error fails the upgrade's own writes.
		failsUpgrade := t.unratcheted(problem) && (t.migrated() || to.rewritten)
		if former.include(problem) && !failsUpgrade {
			continue
		}
		v := violationAt(InvalidInstance, Block, problem.Path)
		v.note, v.anyWrite, v.statusWrite = problem.Reason, problem.AnyWrite, problem.StatusWrite
		v.severity, v.variant = t.classify(ctx, to, problem, former)
		switch v.variant {
		case outOfRange:
			v.anyWrite, v.statusWrite = false, false
		case unusedVersion:
			v.note += " at " + to.Name
		}
		violations = append(violations, v)
	}
	return violations
}

// classify returns the severity and the variant of a validation problem.
func (t *instanceCheck) classify(
	ctx context.Context, to target, problem crd.Problem, former formerErrors,
) (Severity, string) {
	unratcheted := t.unratcheted(problem)
	switch {
	case problem.OutOfRange():
		return Warn, outOfRange
	case problem.Path.InStatus() && !unratcheted:
		return Warn, ""
	case !t.writes(to):
		return Warn, unusedVersion
	case unratcheted && former.unwritable && !t.migrated():
		return Warn, invalidAlready
	case unratcheted:
		return Block, ""
	case len(problem.Path) == 0 && t.blamesStatus(ctx, to):
		return Warn, throughStatus
	case former.invalid && !problem.AnyWrite && !problem.StatusWrite:
		return Warn, invalidAlready
	}
	return Block, ""
}

// unratcheted reports whether the problem blocks every write because the server has no validation ratcheting. Such a
// server validates the stored status with each write of the spec or metadata, so an error in the status is as serious
// as any other.
func (t *instanceCheck) unratcheted(problem crd.Problem) bool {
	return problem.AnyWrite && !t.in.Kubernetes.Ratchets()
}

// migrated reports whether migration rules, or a rollback of them, rewrite the instance.
func (t *instanceCheck) migrated() bool { return t.rewrittenAt != "" && !t.isShipped }

// blamesStatus reports whether the rules on the whole instance pass once its status is removed.
func (t *instanceCheck) blamesStatus(ctx context.Context, to target) bool {
	bare := *t
	bare.future = maps.Clone(t.future)
	delete(bare.future, "status")
	return !slices.ContainsFunc(bare.problems(ctx, to), func(p crd.Problem) bool { return len(p.Path) == 0 })
}

// problems returns the reasons why the target version rejects the instance. It may omit reasons for which the old
// schema rejects the instance too.
func (t *instanceCheck) problems(ctx context.Context, to target) []crd.Problem {
	storedIn := t.after.Version(t.from.Name)
	switch {
	case t.rewrittenAt != "":
		return t.rewriteProblems(ctx, to)
	case storedIn == nil:
		return to.Validate(ctx, t.at(to.Version, t.future))
	case storedIn != to.Version:
		return to.Validate(ctx, t.at(to.Version, storedIn.Decoded(t.future)))
	case to.Erases:
		return to.narrowed.Validate(ctx, to.Decoded(t.future))
	}
	return to.narrowed.Validate(ctx, to.Defaulted(t.future))
}

// rewriteProblems validates the instance as the upgrade will write it. If that content is valid, it also evaluates the
// CEL transition rules, which compare the new content with the old.
func (t *instanceCheck) rewriteProblems(ctx context.Context, to target) []crd.Problem {
	future := t.at(to.Version, to.Decoded(t.future))
	problems := to.Validate(ctx, future)
	unknownWrite := t.isShipped && t.in.Unmerged // opgrade does not know exactly what another tool will write.
	if len(problems) > 0 || to.Name != t.rewrittenAt || unknownWrite {
		return problems
	}
	for _, problem := range to.Transition(ctx, t.at(to.Version, to.Decoded(t.live.Object.Object)), future) {
		// While instances are migrated, opgrade may install a temporary CRD that has both the old and the new fields.
		// That CRD omits the transition rules of the fields that change.
		lifted := !t.isShipped && slices.ContainsFunc(to.Changes, func(change crd.Change) bool {
			return crd.Within(change.Field, problem.Path.Field()) ||
				change.Kind == crd.Added && crd.Within(problem.Path.Field(), change.Field)
		})
		if !lifted {
			problem.Reason += ", when the upgrade rewrites it"
			problems = append(problems, problem)
		}
	}
	return problems
}

// at converts content from the version that it was read at to the given version, as a server without a conversion
// webhook does.
func (t *instanceCheck) at(version *crd.Version, content map[string]any) map[string]any {
	if version.Name == t.from.Name && t.rewrittenAt == "" {
		return content
	}
	converted := version.Pruned(content)
	converted["apiVersion"] = t.before.Kind.Group + "/" + version.Name
	return converted
}

// redefined describes a change of the CRD's scope or kind, which no existing instance can survive. It returns "" if
// there is none.
func (c *crdUpgrade) redefined() string {
	switch {
	case c.before.Scope != c.after.Scope:
		return fmt.Sprintf("its scope changes from %s to %s", c.before.Scope, c.after.Scope)
	case c.before.Kind != c.after.Kind:
		return fmt.Sprintf("its kind changes from %s to %s", c.before.Kind.Kind, c.after.Kind.Kind)
	}
	return ""
}

// redefinition returns a violation if the CRD's scope or kind changes.
func (t *instanceCheck) redefinition() []violation {
	if t.redefined() == "" {
		return nil
	}
	return []violation{{cause: cause{check: InvalidInstance, severity: Block, variant: redefinedCRD}}}
}

func (c *crdUpgrade) invalidFinding(g *group) Finding {
	f := g.finding(c.before)
	instances := c.instances(f.Count)
	if g.variant == redefinedCRD {
		f.Message = fmt.Sprintf("%s cannot keep its %s: %s", c.before.Name(), instances, c.redefined())
		f.Fix = "Kubernetes cannot change this in place: save the instances, delete the CRD, upgrade, and create them again"
		return f
	}
	when := "when edited there or restored from a backup"
	switch {
	case g.anyWrite == f.Count:
		when = "on any write"
	case g.anyWrite > 0:
		when = fmt.Sprintf("%s, and %d of them on any write", when, g.anyWrite)
	}
	if g.statusWrite {
		when += ", and on any write of the status that leaves the error in place"
	}
	if g.mistyped() {
		when += ", and every server-side apply would fail"
	}
	f.Message = fmt.Sprintf("%s; %s would be rejected %s", g.reasons(), instances, when)
	switch {
	case g.variant == unusedVersion:
		f.Fix = "nothing, unless a client starts to write them through that version"
	case g.variant == outOfRange:
		f.Message += ", by a server that enforces number formats"
		f.Fix = "correct them when you can; Kubernetes 1.34 does not enforce the format"
	case g.variant == invalidAlready && g.anyWrite > 0:
		f.Fix = "correct them; the old schema rejects them too, and before Kubernetes 1.30 that stops every write"
	case g.variant == invalidAlready:
		f.Fix = "correct them when you can; the old schema rejects them too, for another reason"
	case g.severity == Warn && g.statusWrite:
		f.Fix = "correct their status first, unless the new operator replaces the value; " +
			"before Kubernetes 1.33 a status write forgives nothing"
	case g.severity == Warn:
		f.Fix = "nothing, if the new operator writes a valid status"
	case crd.Within(g.field, "status"):
		f.Fix = "correct their status before the upgrade; " +
			"before Kubernetes 1.30 an invalid status stops every write, even the removal of a finalizer"
	default:
		f.Fix = "correct the instances before the upgrade, by hand or with migration rules"
	}
	return f
}

// reasons returns the field and the first two reasons why the schema rejects it.
func (g *group) reasons() string {
	reasons := strings.Join(text.Shorten(slices.Sorted(maps.Keys(g.notes)), 2), "; ")
	if g.field == "" {
		return reasons
	}
	return g.field + ": " + reasons
}

// mistyped reports whether a value has the wrong type. Server-side apply cannot merge into such an object.
func (g *group) mistyped() bool {
	types := []string{"string", "integer", "number", "boolean", "array", "object"}
	return slices.ContainsFunc(types, func(name string) bool { return g.notes["must be of type "+name] })
}
