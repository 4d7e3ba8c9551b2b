package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube/owner"
)

// staleManifests finds what a deploy tool will write again although the upgrade drops it. It looks at the
// live instance, since a migration does not change the tool's manifest.
func (t *instanceCheck) staleManifests() []violation {
	var hits []violation
	for _, m := range t.live.managers {
		tool, redeploys := owner.ToolOf(m.name)
		if !redeploys || m.subresource {
			continue
		}
		if t.before.Serves(m.version) && !t.after.Serves(m.version) && !t.movedOn(m) {
			hits = append(hits, violation{cause: cause{check: StaleManifest, severity: Block, variant: m.version}, note: tool})
		}
		for _, to := range t.targets {
			if to.Name == m.version || t.direct && to.Version == t.after.Storage {
				hits = append(hits, t.staleFields(m, to, tool)...)
			}
		}
	}
	return hits
}

func (t *instanceCheck) staleFields(m manager, to target, tool string) []violation {
	if !to.Erases {
		return nil
	}
	live := t.live.Object.Object
	var hits []violation
	for _, path := range to.Erased(to.baseline.Pruned(live), t.from) {
		value, _ := path.Lookup(live)
		if !path.InStatus() && value != nil && m.owns(path, live) != ownsNothing && !t.unsetDefault(path, value) {
			h := erasure(StaleManifest, path)
			h.note = tool
			hits = append(hits, h)
		}
	}
	return hits
}

// movedOn reports whether the tool has since written through a version that stays. An update leaves the
// older entry in place for the fields that it did not change.
func (t *instanceCheck) movedOn(old manager) bool {
	oldTool, _ := owner.ToolOf(old.name)
	return slices.ContainsFunc(t.live.managers, func(m manager) bool {
		tool, _ := owner.ToolOf(m.name)
		return tool == oldTool && !m.subresource && m.time >= old.time && t.after.Serves(m.version)
	})
}

func (c *change) staleFinding(g *group) Finding {
	f := g.finding(c.before)
	tools := strings.Join(slices.Sorted(maps.Keys(g.notes)), " and ")
	what := cmp.Or(g.field, "version "+g.variant)
	f.Message = fmt.Sprintf("the upgrade drops %s, which is still written to %s by %s", what, c.instances(f.Count), tools)
	f.Fix = fmt.Sprintf("take %s out of the manifests and let %s deploy them before the upgrade", what, tools)
	if next := c.after.Preferred(); g.field == "" && next != nil {
		f.Fix = fmt.Sprintf("move the manifests to %s and let %s deploy them, under a release that serves both versions", next.Name, tools)
		if g.notes[owner.Helm] || g.notes[owner.Flux] {
			f.Fix += "; if a chart has moved already, change a label on them too, or Helm leaves no trace of it"
		}
	}
	return f
}
