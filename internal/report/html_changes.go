package report

import (
	"cmp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// changeGroup is one section of the page's changes.
type changeGroup struct {
	Title string
	// Folded is true for a group that few readers need, which is closed from the start.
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
	Lines  []DiffLine
	Fields []comparison
}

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
		change.Open = group == workloadGroup || len(changes) <= 3
		groups[group].Changes = append(groups[group].Changes, change)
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

// newPageChange reads only the parts of a change that JSON has too, because the others hold the values of Secrets.
func newPageChange(view ChangeView) pageChange {
	c := view.Source
	name := func(id kube.ID) string { return strings.TrimPrefix(id.String(), id.Kind+"/") }
	change := pageChange{Action: string(c.Action), Kind: c.Object.Kind, Name: name(c.Object), Reason: c.Reason}
	if c.Replaces != nil {
		change.Action, change.OldName = "rename", name(*c.Replaces)
	}
	var contents []string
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

// fieldRank puts images first, and labels and annotations last.
func fieldRank(f plan.Field) int {
	return slices.Index([]bool{strings.HasSuffix(f.Path, "].image"), !strings.Contains(f.Path, "metadata."), true}, true)
}
