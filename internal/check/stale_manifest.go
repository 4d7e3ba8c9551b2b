package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube/owner"
)

// staleManifests finds the fields and API versions that the upgrade drops and that a tool such as Helm or Argo CD
// will write again. It examines the live instance and not the migrated one, because a migration does not change the
// tool's manifest.
func (t *instanceCheck) staleManifests() []violation {
	var violations []violation
	for _, m := range t.live.managers {
		tool, redeploys := owner.ToolOf(m.name)
		if !redeploys || m.subresource {
			continue
		}
		if t.before.Serves(m.version) && !t.after.Serves(m.version) && !t.movedOn(m) {
			staleVersion := cause{check: StaleManifest, severity: Block, variant: m.version}
			violations = append(violations, violation{cause: staleVersion, note: tool})
		}
		for _, to := range t.targets {
			if to.Name == m.version || t.direct && to.Version == t.after.Storage {
				violations = append(violations, t.staleFields(m, to, tool)...)
			}
		}
	}
	return violations
}

// staleFields returns a violation for each field that the manager owns and the target version prunes.
func (t *instanceCheck) staleFields(m manager, to target, tool string) []violation {
	if !to.Erases {
		return nil
	}
	live := t.live.Object.Object
	var violations []violation
	for _, path := range to.Erased(to.baseline.Pruned(live), t.from) {
		value, _ := path.Lookup(live)
		if !path.InStatus() && value != nil && m.owns(path, live) != ownsNothing && !t.unsetDefault(path, value) {
			v := erasure(StaleManifest, path)
			v.note = tool
			violations = append(violations, v)
		}
	}
	return violations
}

// movedOn reports whether the tool behind an old managedFields entry has since written through a version that stays
// served. The old entry alone proves nothing, because an update leaves it in place for the fields that did not
// change.
func (t *instanceCheck) movedOn(old manager) bool {
	oldTool, _ := owner.ToolOf(old.name)
	return slices.ContainsFunc(t.live.managers, func(m manager) bool {
		tool, _ := owner.ToolOf(m.name)
		return tool == oldTool && !m.subresource && m.time >= old.time && t.after.Serves(m.version)
	})
}

func (c *crdUpgrade) staleFinding(g *group) Finding {
	f := g.finding(c.before)
	tools := strings.Join(slices.Sorted(maps.Keys(g.notes)), " and ")
	what := cmp.Or(g.field, "version "+g.variant)
	f.Message = fmt.Sprintf("the upgrade drops %s, which is still written to %s by %s", what, c.instances(f.Count), tools)
	f.Fix = fmt.Sprintf("take %s out of the manifests and let %s deploy them before the upgrade", what, tools)
	if next := c.after.Preferred(); g.field == "" && next != nil {
		f.Fix = fmt.Sprintf("move the manifests to %s and let %s deploy them, "+
			"under a release that serves both versions", next.Name, tools)
		if g.notes[owner.Helm] || g.notes[owner.Flux] {
			f.Fix += "; if a chart has moved already, change a label on them too, or Helm leaves no trace of it"
		}
	}
	return f
}
