package gitops

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

var (
	// versionField matches the names of the fields that choose a version.
	versionField = lazyRegexp(`^(version|tag|semver|digest|targetRevision|commit|branch)$`)
	// versionLine matches the lines that are likely to choose a version.
	versionLine = lazyRegexp(`(?i)(\bversion|tag|image|digest|revision)"?:|[?&]ref=|/v?\d+\.\d+`)
)

// ChangedAt returns the line that makes the unit differ from before, which is the same unit in the other tree. It
// prefers a version, tag or revision to any other change, and follows it into the source object, patch or variable that
// holds it. If the change only deletes files, it returns the start of one. It returns u.At if before is nil or no line
// can be named.
func (u *Unit) ChangedAt(before *Unit) Position {
	if before == nil || before.tree == nil || u.tree == nil {
		return u.At
	}
	changes := changeFinder{before: before.tree, after: u.tree}
	input, changed, found := u.changedField(before)
	if !found {
		return cmp.Or(changes.firstLine(u.files), changes.firstDeleted(before.files), u.At)
	}
	written, exact := changes.fieldLine(input.at, changed)
	if exact {
		return written
	}
	// A patch, a variable or a generator has set the field, in the unit that deploys the object or in one above it.
	names := []string{input.at.File}
	for owner := input.owner; owner != nil; owner = owner.Parent {
		names = append(names, owner.files...)
		for _, e := range owner.inputs {
			names = append(names, e.at.File)
		}
	}
	return cmp.Or(changes.lineWith(names, changed.newText(), input.object.GetName()), written, u.At)
}

// AddedOrRemovedAt returns the line that adds or removes a unit that only one tree has. before and after are the
// nearest unit above it that both trees have. The declaration is not that line if a generator makes the unit from a
// folder, or if a kustomization starts or stops listing it.
func (u *Unit) AddedOrRemovedAt(before, after *Unit) Position {
	if before.tree == nil || after.tree == nil {
		return u.At
	}
	old, _ := before.tree.read(u.At.File) // A file that cannot be read has an empty sum.
	if next, _ := after.tree.read(u.At.File); old.sum != next.sum {
		return u.At
	}
	for _, name := range u.files {
		if before.tree.hasFile(name) != after.tree.hasFile(name) {
			return Position{File: name, Line: 1}
		}
	}
	if at := after.ChangedAt(before); at != after.At {
		return at
	}
	return u.At
}

// leaf is a scalar in an object.
type leaf struct {
	path  []string
	value any
}

func (l leaf) text() string {
	if text, isText := l.value.(string); isText {
		return text
	}
	return string(toJSON(l.value))
}

func leavesOf(value any, path []string) []leaf {
	var leaves []leaf
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			leaves = append(leaves, leavesOf(v[key], append(slices.Clip(path), key))...)
		}
	case []any:
		for i, item := range v {
			leaves = append(leaves, leavesOf(item, append(slices.Clip(path), strconv.Itoa(i)))...)
		}
	default:
		return []leaf{{path: path, value: value}}
	}
	return leaves
}

// change is a field that is new, different or gone. If it is gone, its value is nil.
type change struct {
	leaf
	old string
}

// newText returns the first line of the field's value that the old value lacks.
func (c change) newText() string {
	oldLines := strings.Split(c.old, "\n")
	for line := range strings.SplitSeq(c.text(), "\n") {
		if c.value != nil && !slices.Contains(oldLines, line) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// rank is lowest for the changes that matter most.
func (c change) rank() int {
	inValues := slices.ContainsFunc(c.path, func(key string) bool { return strings.HasPrefix(key, "values") })
	switch {
	case c.value != nil && versionField().MatchString(c.path[len(c.path)-1]) && !inValues && c.path[0] == "spec":
		return 0
	case c.path[0] == "metadata":
		return 4
	case c.value == nil:
		return 3
	case slices.Contains(c.path, "valuesFrom"): // The name of a generated ConfigMap only follows its content.
		return 2
	}
	return 1
}

// changedField returns the most important change among the unit's declaration and the objects that it refers to.
func (u *Unit) changedField(before *Unit) (input entry, best change, found bool) {
	for i, e := range u.inputs {
		if i >= len(before.inputs) || kube.TypeOf(before.inputs[i].object) != kube.TypeOf(e.object) {
			break
		}
		for _, c := range changesBetween(before.inputs[i].object, e.object) {
			if !found || c.rank() < best.rank() {
				input, best, found = e, c, true
			}
		}
	}
	return input, best, found
}

func changesBetween(before, after *kube.Object) []change {
	var changes []change
	oldLeaves, old := leavesOf(before.Object, nil), map[string]string{}
	for _, l := range oldLeaves {
		old[strings.Join(l.path, "\x00")] = l.text()
	}
	for _, l := range leavesOf(after.Object, nil) {
		key := strings.Join(l.path, "\x00")
		if text, existed := old[key]; !existed || text != l.text() {
			changes = append(changes, change{leaf: l, old: text})
		}
		delete(old, key)
	}
	for _, l := range oldLeaves {
		if _, gone := old[strings.Join(l.path, "\x00")]; gone {
			changes = append(changes, change{leaf: leaf{path: l.path}})
		}
	}
	return changes
}
