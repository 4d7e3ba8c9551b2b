package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// instanceCheck is the judging of one instance along one route.
type instanceCheck struct {
	*change
	route
	live instance
	// future is what the instance will be given as: the live content, unless the upgrade rewrites it.
	future map[string]any
	// rewrittenAt is the version at which the upgrade writes the instance, if it does.
	rewrittenAt string
	isShipped   bool
}

// judge returns everything that the change does to one instance.
func (c *change) judge(ctx context.Context, r route, live instance) []violation {
	id := kube.IDOf(live.Object)
	if c.pruned[id] {
		return nil
	}
	t := instanceCheck{change: c, route: r, live: live, future: live.Object.Object}
	hits := t.foresee(id)
	hits = append(hits, t.redefinition()...)
	hits = append(hits, t.retiredManagers()...)
	if !t.isShipped {
		hits = append(hits, t.staleManifests()...)
	}
	for _, to := range r.targets {
		if t.rewrittenAt != "" && to.Version != c.after.Storage && to.Name != t.rewrittenAt {
			continue
		}
		erased := t.erased(to)
		if to.stores || t.writes(to) {
			hits = append(hits, t.dataLoss(to, erased)...)
			hits = append(hits, t.redefaulted(to)...)
		}
		if to.validate && (to.Rejects || to.rewritten || len(erased) > 0 || t.rewrittenAt != "") {
			hits = append(hits, t.invalid(ctx, to)...)
		}
	}
	return hits
}

// foresee finds the form in which the upgrade leaves the instance, and reports one that is left behind.
func (t *instanceCheck) foresee(id kube.ID) []violation {
	if shipped := t.shipped[id]; shipped != nil {
		t.isShipped = true
		t.future = maps.Clone(shipped.Object)
		if status, ok := t.live.Object.Object["status"]; ok {
			t.future["status"] = status
		}
		t.rewrittenAt = shipped.GroupVersionKind().Version
		if !t.direct && t.rewrittenAt != t.from.Name {
			t.targets = nil // Only the webhook knows how that form looks at this version.
		}
		return nil
	}
	if t.migrator == nil {
		return nil
	}
	migrated, reason := t.migrator(t.live.Object)
	if reason != "" {
		return []violation{{cause: cause{check: LeftBehind, severity: Info, variant: reason}}}
	}
	if migrated != nil {
		t.future, t.rewrittenAt = migrated.Object, t.from.Name
		if t.direct {
			t.rewrittenAt = t.after.Storage.Name
		} else if t.in.List != nil && t.from != t.routes[0].from {
			t.targets = nil // As above.
		}
	}
	return nil
}

// writes reports whether someone can be expected to write the instance through the target.
func (t *instanceCheck) writes(to target) bool {
	return to.main || to.Name == t.rewrittenAt || t.live.writtenAt(to.Name)
}

// erased returns the values that the target prunes, and that the cluster keeps today.
func (t *instanceCheck) erased(to target) []crd.Path {
	if !to.Erases && t.rewrittenAt == "" {
		return nil
	}
	content := t.future
	if to.baseline != t.from && t.rewrittenAt == "" {
		content = to.baseline.Pruned(content)
	}
	paths := to.Erased(content, t.from)
	if t.isShipped { // A field that the release ships and its own CRD lacks was never stored, so it is not lost.
		paths = slices.DeleteFunc(paths, func(p crd.Path) bool {
			_, stored := p.Lookup(t.live.Object.Object)
			return !stored
		})
		paths = append(paths, t.erasedEdits(to)...)
	}
	return paths
}

// erasedEdits returns what the target prunes of the values that the release's own apply would leave in place.
func (t *instanceCheck) erasedEdits(to target) []crd.Path {
	if !t.in.Unmerged {
		return nil
	}
	live := t.live.Object.Object
	return slices.DeleteFunc(to.Erased(live, t.from), func(path crd.Path) bool {
		return !slices.ContainsFunc(t.live.managers, func(m manager) bool { return !m.deploys() && m.owns(path, live) == ownsValue })
	})
}

// instanceFindings words what the survey found, apart from what other checks go on to use.
func (c *change) instanceFindings(seen *violationSet) []Finding {
	words := map[Name]func(*group) Finding{
		DataLoss:        c.dataLossFinding,
		InvalidInstance: c.invalidFinding,
		StaleManifest:   c.staleFinding,
		LeftBehind:      c.leftBehindFinding,
	}
	var findings []Finding
	for _, g := range seen.groups {
		if finding := words[g.check]; finding != nil {
			findings = append(findings, finding(g))
		}
	}
	return findings
}

func (c *change) leftBehindFinding(g *group) Finding {
	f := g.finding(c.before)
	f.Message = fmt.Sprintf("%s will not be migrated: %s", c.instances(f.Count), g.variant)
	f.Fix = "nothing, if that is intended; `opgrade instances migrate` can migrate them later"
	return f
}
