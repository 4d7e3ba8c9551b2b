package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// Owner is a tool, or another installation, that manages an object.
type Owner struct {
	// Tool is the name of one of ownerTools, or opgrade.
	Tool string
	// Name is the tool's name for the whole, such as a Helm release.
	Name string
	// Namespace is that of the whole, for a tool whose names are unique only within a namespace.
	Namespace string
	// Marks are the labels, annotations and owner UIDs by which the tool knows the object.
	Marks []string
}

// OwnerOf returns who else manages live, going by the marks that the release did not ship itself.
// others are the names of the other installations. shipped can be nil.
func OwnerOf(live, shipped *kube.Object, others []string) (Owner, bool) {
	marks := marksOf(live)
	if shipped != nil {
		ours := marksOf(shipped)
		maps.DeleteFunc(marks, func(key, value string) bool { return ours[key] == value })
	}
	if name := marks[kube.InstallationLabel]; slices.Contains(others, name) {
		return Owner{Tool: kube.Manager, Name: name}, true
	}
	for _, tool := range ownerTools() {
		if owner, found := tool.identify(live, marks); found {
			owner.Tool, owner.Marks = tool.name, tool.marksOn(live, marks)
			return owner, true
		}
	}
	return Owner{}, false
}

// markSet holds an object's labels and annotations together.
type markSet map[string]string

func marksOf(o *kube.Object) markSet {
	marks := markSet{}
	maps.Copy(marks, o.GetLabels())
	maps.Copy(marks, o.GetAnnotations())
	return marks
}

// withPrefix returns the keys that start with any of the prefixes, sorted.
func (m markSet) withPrefix(prefixes ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
}

// Finding reports the objects that the owner manages. With adopt it says what taking them means.
func (o Owner) Finding(objects []kube.ID, adopt bool) Finding {
	tool := ownerTool{whole: "the installation", afterAdoption: "that installation neither upgrades nor prunes them"}
	for _, other := range ownerTools() {
		if other.name == o.Tool {
			tool = other
		}
	}
	afterAdoption := cmp.Or(tool.afterAdoption,
		o.Tool+" must be told to stop managing them without deleting them, or it will undo the upgrade")
	f := Finding{
		ID:    NewID(ForeignOwner, strings.ReplaceAll(o.Tool, " ", ""), o.Name),
		Check: ForeignOwner, Severity: Block, Final: true,
		Message: strings.TrimSpace("managed by " + tool.whole + " " + o.Name),
		Fix:     "pass --adopt to take them over, after which " + afterAdoption,
	}.About(objects...)
	if tool.alternative != "" {
		f.Fix += "; or " + tool.alternative
	}
	if adopt {
		f.Severity, f.Final = Warn, false
		f.Message, f.Fix = f.Message+"; once adopted, "+afterAdoption, ""
	}
	return f
}
