package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// changeGroup is one section of the page's changes.
type changeGroup struct {
	Title string
	// Summary counts the changes by action.
	Summary string
	// Folded is true if the group is closed from the start, because it is long or few readers need it.
	Folded  bool
	Changes []pageChange
}

// pageChange is the change to one object, arranged for the page.
type pageChange struct {
	// Action is a plan.Action, or "rename" for a workload that replaces one of another name.
	Action string
	Kind   string
	// Name includes the namespace. OldName is the name of the workload that a renamed one replaces.
	Name, OldName string
	Reason        string
	// Contents counts what the change holds, for a reader who has not opened it. It is empty if there is nothing.
	Contents string
	// Open is true if the change is unfolded from the start.
	Open bool
	// Lines are the differences that have no old and new value, such as those of a schema.
	Lines []DiffLine
	// Fields are visible once the change is unfolded, and FoldedFields after another click.
	Fields, FoldedFields []comparison
}

const (
	// fewChanges is the greatest number of changes that are all unfolded from the start.
	fewChanges = 3
	// longGroup is the greatest number of changes in a group that is open from the start.
	longGroup = 25
	// shownFields is the number of fields that a workload shows from the start.
	shownFields = 6
)

// These are the positions of the groups on the page.
const (
	workloadGroup = iota
	permissionGroup
	otherGroup
	crdGroup
	metadataGroup
)

// changeGroups sorts changes into groups, and leaves out the groups that stay empty.
func changeGroups(changes []ChangeView) []changeGroup {
	groups := []changeGroup{
		workloadGroup:   {Title: "Workloads"},
		permissionGroup: {Title: "Permissions"},
		otherGroup:      {Title: "Other objects"},
		crdGroup:        {Title: "Custom resource definitions"},
		metadataGroup:   {Title: "Only labels and annotations", Folded: true},
	}
	for _, view := range changes {
		if view.Source.ReplacedBy != nil {
			continue // The create of the renamed workload stands for both changes.
		}
		change, group := newPageChange(view), groupOf(view.Source)
		change.Open = group == workloadGroup || len(changes) <= fewChanges
		if group == workloadGroup && len(change.Fields) > shownFields+1 {
			change.Fields, change.FoldedFields = change.Fields[:shownFields], change.Fields[shownFields:]
		}
		groups[group].Changes = append(groups[group].Changes, change)
	}
	for i, g := range groups {
		count := func(same []pageChange) string { return fmt.Sprintf("%d to %s", len(same), same[0].Action) }
		byAction := groupBy(g.Changes, func(c pageChange) string { return c.Action })
		groups[i].Summary = strings.Join(mapped(byAction, count), ", ")
		groups[i].Folded = g.Folded || i != workloadGroup && len(g.Changes) > longGroup
	}
	return slices.DeleteFunc(groups, func(g changeGroup) bool { return len(g.Changes) == 0 })
}

func groupOf(c *plan.Change) int {
	other := func(f plan.Field) bool { return !isMetadata(f) }
	switch kind := c.Object.Type(); {
	case c.Action == plan.Update && len(c.Schema) == 0 && len(c.Fields) > 0 && !slices.ContainsFunc(c.Fields, other):
		return metadataGroup
	case kind.IsWorkload():
		return workloadGroup
	case c.Object.Group == "rbac.authorization.k8s.io":
		return permissionGroup
	case kind == kube.CRD:
		return crdGroup
	}
	return otherGroup
}

// isMetadata reports whether a field is a label or an annotation of the object itself. Those of a pod template do not
// count, because changing them restarts the pods.
func isMetadata(f plan.Field) bool {
	return strings.HasPrefix(f.Path, "metadata.labels") || strings.HasPrefix(f.Path, "metadata.annotations")
}

// newPageChange takes values only from the change's Fields, in which those of Secrets are already hidden.
func newPageChange(view ChangeView) pageChange {
	c := view.Source
	name := func(id kube.ID) string { return strings.TrimPrefix(id.String(), id.Kind+"/") }
	change := pageChange{Action: string(c.Action), Kind: c.Object.Kind, Name: name(c.Object), Reason: c.Reason}
	if c.Replaces != nil {
		change.Action, change.OldName = "rename", name(*c.Replaces)
	}
	var contents []string
	b := &viewBuilder{limits: everything()}
	images := b.createdImages(c)
	for _, d := range slices.Concat(images, b.permissionDifferences(c)) {
		change.Lines = append(change.Lines, d.lines...)
	}
	if len(images) > 0 {
		contents = append(contents, text.Count(len(images), "image"))
	}
	if c.Permissions != nil {
		contents = append(contents, permissionSummary(c.Permissions))
	}
	for _, line := range c.Schema {
		change.Lines = append(change.Lines, DiffLine{"~", text.Printable(line)})
	}
	if len(c.Schema) > 0 {
		contents = append(contents, text.Count(len(c.Schema), "schema change"))
	}
	fields := slices.Clone(c.Fields)
	slices.SortStableFunc(fields, func(a, b plan.Field) int { return cmp.Compare(fieldRank(a), fieldRank(b)) })
	for _, field := range fields {
		change.Fields = append(change.Fields, compare(field))
	}
	if len(fields) > 0 {
		contents = append(contents, text.Count(len(fields), "field"))
	}
	change.Contents = strings.Join(contents, ", ")
	return change
}

func permissionSummary(p *plan.Permissions) string {
	switch {
	case slices.ContainsFunc(p.Gained, func(gained plan.Permission) bool { return gained.Sensitive }):
		return "gains sensitive permissions"
	case len(p.Gained) > 0:
		return "gains permissions"
	case len(p.Lost) > 0:
		return "loses permissions"
	}
	return "allows the same"
}

// fieldRank puts images first, and labels and annotations last.
func fieldRank(f plan.Field) int {
	return slices.Index([]bool{strings.HasSuffix(f.Path, "].image"), !strings.Contains(f.Path, "metadata."), true}, true)
}
