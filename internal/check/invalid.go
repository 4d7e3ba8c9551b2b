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
	// unusedVersion marks a rejection at a version that the instance is neither stored in nor written through.
	unusedVersion = "unused-version"
	// invalidAlready marks a further error in an instance that the old schema refuses too.
	invalidAlready = "invalid-already"
	// redefinedCRD marks a change of scope or kind.
	redefinedCRD = "definition"
)

func (t *trial) invalid(ctx context.Context, to target) []hit {
	content := t.future
	if stored := t.after.Version(t.from.Name); stored != nil && stored != to.Version && t.rewrittenAt == "" {
		content = stored.Decoded(content) // The server first decodes what it has stored.
	}
	problems := to.Validate(ctx, t.at(to.Version, content))
	if len(problems) == 0 {
		return nil
	}
	old := to.baseline.Validate(ctx, t.at(to.baseline, t.live.Object.Object))
	wasInvalid := slices.ContainsFunc(old, func(p crd.Problem) bool { return !p.Path.InStatus() })
	var hits []hit
	for _, problem := range problems {
		if slices.ContainsFunc(old, func(p crd.Problem) bool {
			return p.Path.String() == problem.Path.String() && (p.AnyWrite || !problem.AnyWrite)
		}) {
			continue
		}
		h := hitAt(InvalidInstance, Block, problem.Path)
		h.note, h.anyWrite = problem.Reason, problem.AnyWrite
		switch {
		case problem.Path.InStatus():
			h.severity = Warn
		case !t.reaches(to):
			h.severity, h.variant = Warn, unusedVersion
			h.note += " at " + to.Name
		case wasInvalid && !problem.AnyWrite:
			h.severity, h.variant = Warn, invalidAlready
		}
		hits = append(hits, h)
	}
	return hits
}

// at returns content as the server decodes it at a version.
func (t *trial) at(version *crd.Version, content map[string]any) map[string]any {
	decoded := version.Decoded(content)
	decoded["apiVersion"] = t.before.Kind.Group + "/" + version.Name
	return decoded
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
	instances := counted(f.Count, c.before.Kind.Kind+" instance")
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
	reasons := strings.Join(crd.Shorten(slices.Sorted(maps.Keys(g.notes)), 2), "; ")
	if g.field != "" {
		reasons = g.field + ": " + reasons
	}
	f.Message = fmt.Sprintf("%s; %s would be rejected %s", reasons, instances, when)
	switch {
	case g.variant == unusedVersion:
		f.Fix = "nothing, unless a client starts to write them through that version"
	case g.variant == invalidAlready:
		f.Fix = "correct them when you can; the old schema rejects them too, for another reason"
	case g.severity == Warn:
		f.Fix = "nothing, if the new operator writes a valid status"
	default:
		f.Fix = "correct the instances before the upgrade, by hand or with migration rules"
	}
	return f
}
