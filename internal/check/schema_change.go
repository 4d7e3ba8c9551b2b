package check

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/text"
)

const schemaFix = "make sure that no manifest or client outside the cluster relies on the old schema"

// changedDefaults finds the fields that the instance does not set and whose default changes.
func (t *instanceCheck) changedDefaults(to target) []violation {
	if !to.Defaults {
		return nil
	}
	var violations []violation
	for _, path := range to.Redefaulted(t.future, to.baseline) {
		if !path.InStatus() && !t.live.declares(path) {
			violations = append(violations, violationAt(SchemaChange, Warn, path))
		}
	}
	return violations
}

// schemaChanges reports the breaking schema changes that no finding about instances covers. It gives one finding for
// each field, or, if there are many fields, one for each kind of change.
func (c *crdUpgrade) schemaChanges(seen *violationSet) []Finding {
	findings := c.definitionChanges(seen)
	changes := slices.DeleteFunc(crd.Changes(c.before, c.after), func(change crd.Change) bool {
		return !change.Breaks()
	})
	findings = append(findings, c.defaultFindings(seen.of(SchemaChange), changes)...)
	changes = slices.DeleteFunc(changes, func(change crd.Change) bool {
		return slices.ContainsFunc(seen.groups, func(g *group) bool { return g.shows(change) })
	})
	byField := groupBy(changes, func(change crd.Change) string { return change.Field })
	if len(byField) <= maxDetails {
		for _, same := range byField {
			findings = append(findings, c.fieldFinding(same))
		}
		return findings
	}
	for _, same := range groupBy(changes, func(change crd.Change) string { return string(change.Kind) }) {
		findings = append(findings, c.kindFinding(same))
	}
	return findings
}

// shows reports whether the group's finding already tells the user about the schema change.
func (g *group) shows(change crd.Change) bool {
	switch {
	case change.Kind == crd.Defaulted:
		return g.check == SchemaChange && g.field == change.Field
	case g.check == DataLoss:
		return (change.Kind == crd.Removed || change.Kind == crd.Retyped) && crd.Within(g.field, change.Field)
	}
	// If a list must now have unique items, the server reports the error on the duplicate item.
	return g.check == InvalidInstance && g.variant != redefinedCRD &&
		(g.field == change.Field || change.Kind == crd.Tightened && g.field == change.Field+"[]")
}

// markIfUnused sets NoInstances on findings if the cluster was asked for the CRD's instances, and has none. A changed
// scope or kind is not marked, because the API server refuses it even then.
func (c *crdUpgrade) markIfUnused(findings []Finding, seen *violationSet) []Finding {
	listed := c.in.List != nil && seen.failure == nil && slices.ContainsFunc(c.routes, c.mustRead)
	for i := range findings {
		findings[i].NoInstances = listed && seen.total == 0 && c.redefined() == ""
	}
	return findings
}

// definitionChanges reports a changed scope or kind, and versions that are no longer served, unless a finding about
// instances already does.
func (c *crdUpgrade) definitionChanges(seen *violationSet) []Finding {
	var findings []Finding
	if what := c.redefined(); what != "" && seen.total == 0 {
		f := c.schemaFinding(redefinedCRD, what)
		f.Fix = "Kubernetes cannot change this in place: delete the CRD before the upgrade"
		findings = append(findings, f)
	}
	for _, v := range c.before.Versions {
		stale := slices.ContainsFunc(seen.of(StaleManifest), func(g *group) bool { return g.variant == v.Name })
		if v.Served && !c.after.Serves(v.Name) && !stale {
			f := c.schemaFinding(v.Name, "version "+v.Name+" is no longer served")
			f.Fix = "move every manifest and client that uses " + v.Name + " to a served version"
			findings = append(findings, f)
		}
	}
	return findings
}

// defaultFindings returns one finding for each changed default that instances rely on, or a single finding if there
// are many.
func (c *crdUpgrade) defaultFindings(groups []*group, changes []crd.Change) []Finding {
	var findings []Finding
	for _, g := range groups {
		findings = append(findings, c.defaultFinding(g, changes))
	}
	if len(findings) <= maxDetails {
		return findings
	}
	all := c.schemaFinding("defaults", fmt.Sprintf("%d defaults change that instances rely on", len(findings)))
	all.Fix = findings[0].Fix
	for _, f := range findings {
		all.Details = append(all.Details, f.Message)
	}
	return []Finding{all}
}

func (c *crdUpgrade) defaultFinding(g *group, changes []crd.Change) Finding {
	what := g.field + " has another default"
	if i := slices.IndexFunc(changes, g.shows); i >= 0 {
		what = changes[i].String()
	}
	f := g.finding(c.before)
	f.ID += ":default"
	f.Message = fmt.Sprintf("%s, and is left to the default in %s", what, c.instances(f.Count))
	f.Fix = "set the field in the instances and manifests that must keep their behaviour"
	return f
}

// fieldFinding reports all changes to one field.
func (c *crdUpgrade) fieldFinding(changes []crd.Change) Finding {
	whole := changes[0]
	for _, change := range changes[1:] {
		whole.What += ", and " + change.What
	}
	f := c.schemaFinding(whole.Field, whole.String())
	f.Path = whole.Field
	return f
}

// kindFinding reports all changes of one kind, such as removed fields. Equal changes to fields of the same name share
// a line, because a schema often embeds one type many times.
func (c *crdUpgrade) kindFinding(changes []crd.Change) Finding {
	if len(changes) == 1 {
		return c.fieldFinding(changes)
	}
	what := map[crd.ChangeKind]string{
		crd.Removed: "fields are removed", crd.Retyped: "fields change type", crd.Required: "fields become required",
		crd.Tightened: "limits are new or tighter", crd.Defaulted: "defaults change",
	}[changes[0].Kind]
	f := c.schemaFinding(string(changes[0].Kind), fmt.Sprintf("%d %s", len(changes), what))
	slices.SortStableFunc(changes, func(a, b crd.Change) int {
		return strings.Count(a.Field, ".") - strings.Count(b.Field, ".")
	})
	for _, alike := range groupBy(changes, func(change crd.Change) string {
		return change.Field[strings.LastIndex(change.Field, ".")+1:] + " " + change.What
	}) {
		line := alike[0].String()
		if len(alike) > 1 {
			line += fmt.Sprintf(" (likewise in %s)", text.Count(len(alike)-1, "other place"))
		}
		f.Details = append(f.Details, line)
	}
	return f
}

func (c *crdUpgrade) schemaFinding(about, what string) Finding {
	return Finding{
		ID: strings.TrimSuffix(NewID(SchemaChange, c.before.Name(), about), ":"), Check: SchemaChange, Severity: Warn,
		Message: c.before.Kind.Kind + ": " + what, Fix: schemaFix,
	}.About(kube.IDOf(c.before.Object))
}

// groupBy groups the changes by key, in the order in which each key first appears.
func groupBy(changes []crd.Change, key func(crd.Change) string) [][]crd.Change {
	var groups [][]crd.Change
	index := map[string]int{}
	for _, change := range changes {
		i, ok := index[key(change)]
		if !ok {
			i, index[key(change)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], change)
	}
	return groups
}
