package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check/crd"
)

// The variants of invalid-instance.
const (
	// unusedVersion marks a rejection at a version that the instance is not known to be written through.
	unusedVersion = "unused-version"
	// invalidAlready marks a further error in an instance that the old schema refuses too.
	invalidAlready = "invalid-already"
	// throughStatus marks a rule about the whole instance that it breaks only with its status.
	throughStatus = "through-status"
	// outOfRange marks an error that only some versions of Kubernetes see.
	outOfRange = "out-of-range"
	// redefinedCRD marks a change of scope or kind.
	redefinedCRD = "definition"
)

func (t *trial) invalid(ctx context.Context, to target) []hit {
	problems := t.problems(ctx, to)
	if len(problems) == 0 {
		return nil
	}
	wasInvalid, wasStuck := false, map[string]bool{}
	for _, old := range to.baseline.Validate(ctx, t.at(to.baseline, t.live.Object.Object)) {
		if old.OutOfRange() { // The cluster accepted it, so it excuses no other error.
			problems = slices.DeleteFunc(problems, func(p crd.Problem) bool { return p.String() == old.String() })
			continue
		}
		wasInvalid = wasInvalid || !old.Path.InStatus()
		wasStuck[old.Path.String()] = wasStuck[old.Path.String()] || old.AnyWrite
	}
	var hits []hit
	for _, problem := range problems {
		if stuck, known := wasStuck[problem.Path.String()]; known && (stuck || !problem.AnyWrite) {
			continue
		}
		h := hitAt(InvalidInstance, Block, problem.Path)
		h.note, h.anyWrite = problem.Reason, problem.AnyWrite
		switch {
		case problem.OutOfRange():
			h.severity, h.variant, h.anyWrite = Warn, outOfRange, false
		case problem.Path.InStatus():
			h.severity = Warn
		case !t.writes(to):
			h.severity, h.variant = Warn, unusedVersion
			h.note += " at " + to.Name
		case len(problem.Path) == 0 && t.blamesStatus(ctx, to):
			h.severity, h.variant = Warn, throughStatus
		case wasInvalid && !problem.AnyWrite:
			h.severity, h.variant = Warn, invalidAlready
		}
		hits = append(hits, h)
	}
	return hits
}

// blamesStatus reports whether the instance as a whole is valid once it has no status.
func (t *trial) blamesStatus(ctx context.Context, to target) bool {
	bare := *t
	bare.future = maps.Clone(t.future)
	delete(bare.future, "status")
	return !slices.ContainsFunc(bare.problems(ctx, to), func(p crd.Problem) bool { return len(p.Path) == 0 })
}

// problems returns why the target refuses the instance. It may omit what the baseline refuses too.
func (t *trial) problems(ctx context.Context, to target) []crd.Problem {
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

// rewriteProblems judges the form that the upgrade writes and, if that is valid, the write itself.
func (t *trial) rewriteProblems(ctx context.Context, to target) []crd.Problem {
	future := t.at(to.Version, to.Decoded(t.future))
	problems := to.Validate(ctx, future)
	if len(problems) > 0 || to.Name != t.rewrittenAt || t.isShipped && t.in.Unmerged { // Another tool's write is not known in full.
		return problems
	}
	for _, problem := range to.Transition(ctx, t.at(to.Version, to.Decoded(t.live.Object.Object)), future) {
		// A migration may run under a transitional CRD, which lacks the rules of whatever changes.
		lifted := !t.isShipped && slices.ContainsFunc(to.Changes, func(change crd.Change) bool {
			return crd.Within(change.Field, problem.Path.Field()) || change.Kind == crd.Added && crd.Within(problem.Path.Field(), change.Field)
		})
		if !lifted {
			problem.Reason += ", when the upgrade rewrites it"
			problems = append(problems, problem)
		}
	}
	return problems
}

// at converts content from the version that it was read at.
func (t *trial) at(version *crd.Version, content map[string]any) map[string]any {
	if version.Name == t.from.Name && t.rewrittenAt == "" {
		return content
	}
	converted := version.Pruned(content)
	converted["apiVersion"] = t.before.Kind.Group + "/" + version.Name
	return converted
}

// redefined describes a change that no existing instance can follow, or is empty.
func (c *change) redefined() string {
	switch {
	case c.before.Scope != c.after.Scope:
		return fmt.Sprintf("its scope changes from %s to %s", c.before.Scope, c.after.Scope)
	case c.before.Kind != c.after.Kind:
		return fmt.Sprintf("its kind changes from %s to %s", c.before.Kind.Kind, c.after.Kind.Kind)
	}
	return ""
}

func (t *trial) redefinition() []hit {
	if t.redefined() == "" {
		return nil
	}
	return []hit{{cause: cause{check: InvalidInstance, severity: Block, variant: redefinedCRD}}}
}

func (c *change) invalidFinding(g *group) Finding {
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
	if g.mistyped() {
		when += ", and every server-side apply would fail"
	}
	reasons := strings.Join(crd.Shorten(slices.Sorted(maps.Keys(g.notes)), 2), "; ")
	if g.field != "" {
		reasons = g.field + ": " + reasons
	}
	f.Message = fmt.Sprintf("%s; %s would be rejected %s", reasons, instances, when)
	switch {
	case g.variant == unusedVersion:
		f.Fix = "nothing, unless a client starts to write them through that version"
	case g.variant == outOfRange:
		f.Message += ", by a server that enforces number formats"
		f.Fix = "correct them when you can; Kubernetes 1.34 does not enforce the format"
	case g.variant == invalidAlready:
		f.Fix = "correct them when you can; the old schema rejects them too, for another reason"
	case g.severity == Warn:
		f.Fix = "nothing, if the new operator writes a valid status"
	default:
		f.Fix = "correct the instances before the upgrade, by hand or with migration rules"
	}
	return f
}

// mistyped reports a value of the wrong type, which the server cannot merge.
func (g *group) mistyped() bool {
	types := []string{"string", "integer", "number", "boolean", "array", "object"}
	return slices.ContainsFunc(types, func(name string) bool { return g.notes["must be of type "+name] })
}
