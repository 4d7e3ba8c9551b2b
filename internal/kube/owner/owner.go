// Package owner holds what opgrade knows about other tools that manage objects: Helm, Flux, Argo CD, OLM and kapp.
// Start with the table in tools.go. The functions in this file answer questions from that table.
package owner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// Owner is a tool, or another opgrade installation, that manages an object.
type Owner struct {
	// Tool is one of this package's tool names, or kube.Manager for another installation.
	Tool string
	// Name is the tool's name for the set of objects, such as that of a Helm release.
	Name string
	// Namespace qualifies Name, for a tool whose names are unique only within a namespace.
	Namespace string
	// Marks are the label keys, annotation keys and owner UIDs by which the tool recognises the object.
	Marks []string
}

// Of returns who else manages a live object. It ignores the labels and annotations that the release itself ships on
// the object; shipped may be nil. installations are the names of the other opgrade installations.
func Of(live, shipped *kube.Object, installations []string) (Owner, bool) {
	marks := marksOf(live)
	if shipped != nil {
		ours := marksOf(shipped)
		maps.DeleteFunc(marks, func(key, value string) bool { return ours[key] == value })
	}
	if name := marks[kube.InstallationLabel]; slices.Contains(installations, name) {
		return Owner{Tool: kube.Manager, Name: name}, true
	}
	for _, t := range tools {
		if t.identify == nil {
			continue
		}
		if owner, found := t.identify(live, marks); found {
			owner.Tool, owner.Marks = t.name, t.marksOn(live, marks)
			return owner, true
		}
	}
	return Owner{}, false
}

// Advice returns what to tell a user who is about to upgrade the owner's objects.
func (o Owner) Advice() Advice {
	var advice Advice
	if i := slices.IndexFunc(tools, func(t tool) bool { return t.name == o.Tool }); i >= 0 {
		advice = tools[i].advice
	}
	advice.AfterAdoption = cmp.Or(advice.AfterAdoption,
		o.Tool+" must be told to stop managing them without deleting them, or it will undo the upgrade")
	return advice
}

// ToolOf returns the name of the tool that writes under a field manager, or "" if it is unknown. redeploys reports
// whether that tool stores manifests and will apply them again.
func ToolOf(manager string) (name string, redeploys bool) {
	for i := range tools {
		if t := &tools[i]; slices.Contains(t.managers, manager) || slices.Contains(t.renamedManagers, manager) {
			return t.name, t.redeploys
		}
	}
	return "", false
}

// InstallerRank returns -1 unless a tool installs objects under the field manager. Of several such managers on one
// object, the one with the lowest rank is the likeliest to have installed it.
func InstallerRank(manager string) int {
	for i := range tools {
		if position := slices.Index(tools[i].managers, manager); position >= 0 {
			const managersPerTool = 100
			return tools[i].installRank*managersPerTool + position
		}
	}
	return -1
}

// MarkedToKeep reports whether someone has told opgrade or another tool not to delete o, or to ask before it does.
func MarkedToKeep(o *kube.Object) bool { return MarkedToKeepBy("", o) }

// MarkedToKeepBy is MarkedToKeep for the marks of one tool, or of any tool if the name is empty.
func MarkedToKeepBy(name string, o *kube.Object) bool {
	annotations, labels := o.GetAnnotations(), o.GetLabels()
	isSet := func(mark keepMark) bool {
		matches := func(value string) bool { return strings.EqualFold(value, mark.value) }
		elements := strings.Fields(strings.ReplaceAll(annotations[mark.key], ",", " "))
		return slices.ContainsFunc(elements, matches) || mark.alsoLabel && matches(labels[mark.key])
	}
	return slices.ContainsFunc(tools, func(t tool) bool {
		return (name == "" || t.name == name) && slices.ContainsFunc(t.keepMarks, isSet)
	})
}

// MarkedAsHook reports whether o has the annotation of a Helm or Argo CD hook.
func MarkedAsHook(o *kube.Object) bool {
	annotations := o.GetAnnotations()
	isHook := func(t tool) bool { return t.hookAnnotation != "" && annotations[t.hookAnnotation] != "" }
	return slices.ContainsFunc(tools, isHook)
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

// marksOn returns the tool's own keys among marks, and the UIDs of its owner references on the live object.
func (t tool) marksOn(live *kube.Object, marks markSet) []string {
	found := marks.withPrefix(t.markPrefixes...)
	for _, reference := range live.GetOwnerReferences() {
		if slices.Contains(t.ownerKinds, reference.Kind) {
			found = append(found, string(reference.UID))
		}
	}
	return found
}
