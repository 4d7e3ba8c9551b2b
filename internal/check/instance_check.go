package check

import (
	"context"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// instanceCheck holds the state for checking one instance, read at one version, against the new CRD.
type instanceCheck struct {
	*crdUpgrade
	route
	live instance
	// future is the content that the instance will have. It is the live content unless the upgrade rewrites the
	// instance.
	future map[string]any
	// rewrittenAt is the API version at which the upgrade writes the instance, or empty if it does not write it.
	rewrittenAt string
	// isShipped is true if the instance is one of the release's own objects.
	isShipped bool
}

// checkInstance returns every violation that the CRD's upgrade causes in one instance.
func (c *crdUpgrade) checkInstance(ctx context.Context, r route, live instance) []violation {
	id := kube.IDOf(live.Object)
	if c.pruned[id] {
		return nil
	}
	t := instanceCheck{crdUpgrade: c, route: r, live: live, future: live.Object.Object}
	violations := t.findFuture(id)
	violations = append(violations, t.redefinition()...)
	violations = append(violations, t.retiredManagers()...)
	if !t.isShipped {
		violations = append(violations, t.staleManifests()...)
	}
	for _, to := range r.targets {
		if t.rewrittenAt != "" && to.Version != c.after.Storage && to.Name != t.rewrittenAt {
			continue
		}
		erased := t.erased(to)
		if to.stores || t.writes(to) {
			violations = append(violations, t.dataLoss(to, erased)...)
			violations = append(violations, t.changedDefaults(to)...)
			violations = append(violations, t.retiredFields(to)...)
		}
		if to.validate && (to.Rejects || to.rewritten || len(erased) > 0 || t.rewrittenAt != "") {
			violations = append(violations, t.invalid(ctx, to)...)
		}
	}
	return violations
}

// findFuture works out what the upgrade will write to the instance, from the release's own copy or from the migration
// rules, and sets future and rewrittenAt. It returns a violation if the instance stays at an older version because it
// cannot be migrated.
func (t *instanceCheck) findFuture(id kube.ID) []violation {
	if shipped := t.shipped[id]; shipped != nil {
		t.isShipped = true
		t.future = maps.Clone(shipped.Object)
		if status, ok := t.live.Object.Object["status"]; ok {
			t.future["status"] = status
		}
		t.rewrittenAt = shipped.GroupVersionKind().Version
		if !t.direct && t.rewrittenAt != t.from.Name {
			t.targets = nil // Only the conversion webhook knows how the release's copy looks at this version.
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
			t.targets = nil // Only the conversion webhook knows how the migrated copy looks at this version.
		}
	}
	return nil
}

// writes reports whether someone can be expected to write the instance through the target version.
func (t *instanceCheck) writes(to target) bool {
	return to.main || to.Name == t.rewrittenAt || t.live.writtenAt(to.Name)
}

// erased returns the paths of the values that the cluster keeps today and that the target version's schema prunes.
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

// erasedEdits returns the values that someone added to one of the release's own instances and that the target version
// prunes. It is needed only if another tool applies the release, because opgrade has then not merged those edits into
// the release's copy.
func (t *instanceCheck) erasedEdits(to target) []crd.Path {
	if !t.in.Unmerged {
		return nil
	}
	live := t.live.Object.Object
	return slices.DeleteFunc(to.Erased(live, t.from), func(path crd.Path) bool {
		edited := func(m manager) bool { return !m.deploys() && m.owns(path, live) == ownsValue }
		return !slices.ContainsFunc(t.live.managers, edited)
	})
}

// instanceFindings turns the groups of violations into findings. The groups for stored-version, schema-change and
// unchecked are left to those checks, which combine them with what they know about the CRD.
func (c *crdUpgrade) instanceFindings(seen *violationSet) []Finding {
	words := map[Name]func(*group) Finding{
		DataLoss:        c.dataLossFinding,
		InvalidInstance: c.invalidFinding,
		StaleManifest:   c.staleFinding,
		RetiredField:    c.retiredFinding,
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
