package gitops

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"go.yaml.in/yaml/v3"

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

// changeFinder finds lines in the files of two trees. A file that cannot be read counts as empty.
type changeFinder struct{ before, after *files }

// fieldLine returns the line of a field in the document at a position, or else that of its nearest parent. The line is
// exact if it has the field's value.
func (f changeFinder) fieldLine(at Position, c change) (line Position, exact bool) {
	file, _ := f.after.read(at.File)
	var node *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(file.data)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil || len(document.Content) == 0 {
			break
		}
		if node = document.Content[0]; node.Line >= at.Line {
			break
		}
	}
	for _, key := range c.path {
		var number int
		if node, number = child(node, key); node == nil {
			return at, false
		}
		at.Line = number
	}
	if node.Alias != nil {
		node, at.Line = node.Alias, node.Alias.Line
	}
	if node.Style == yaml.LiteralStyle {
		at.Line += 1 + strings.Count(node.Value[:max(strings.Index(node.Value, c.newText()), 0)], "\n")
	}
	return at, c.value != nil && node.Value == c.text()
}

// child returns the value of a key or an index, and the line on which that entry starts.
func child(node *yaml.Node, key string) (*yaml.Node, int) {
	if node == nil {
		return nil, 0
	}
	node = cmp.Or(node.Alias, node)
	for i, entry := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && entry.Value == key {
			return node.Content[i+1], entry.Line
		} else if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == key {
			return entry, entry.Line
		}
	}
	return nil, 0
}

// changedLines returns a file's lines, and the indexes of those that are new, different or next to a deletion.
func (f changeFinder) changedLines(name string) (lines []string, changed []int) {
	before, _ := f.before.read(name)
	after, _ := f.after.read(name)
	if before.sum == after.sum {
		return nil, nil
	}
	lines = strings.Split(strings.TrimSuffix(string(after.data), "\n"), "\n")
	oldLines := strings.Split(strings.TrimSuffix(string(before.data), "\n"), "\n")
	for _, edit := range difflib.NewMatcher(oldLines, lines).GetOpCodes() {
		for i := edit.J1; edit.Tag != 'e' && i < max(edit.J2, edit.J1+1); i++ {
			changed = append(changed, min(i, len(lines)-1))
		}
	}
	return lines, changed
}

// firstLine returns the first changed line that looks like a version, or else the first changed line.
func (f changeFinder) firstLine(names []string) (first Position) {
	for _, name := range names {
		lines, changed := f.changedLines(name)
		for _, i := range changed {
			if versionLine().MatchString(lines[i]) {
				return Position{File: name, Line: i + 1}
			}
			first = cmp.Or(first, Position{File: name, Line: i + 1})
		}
	}
	return first
}

// firstDeleted returns the start of the first of these files that the later tree lacks.
func (f changeFinder) firstDeleted(names []string) Position {
	for _, name := range names {
		if !f.after.hasFile(name) {
			return Position{File: name, Line: 1}
		}
	}
	return Position{}
}

// lineWith returns the changed line that holds a text. Of several, it takes the one nearest to a mention of an object's
// name, since one file may patch many objects alike.
func (f changeFinder) lineWith(names []string, text, objectName string) (best Position) {
	nearest := math.MaxInt
	for _, name := range names {
		lines, changed := f.changedLines(name)
		for _, i := range changed {
			if !strings.Contains(lines[i], text) || text == "" && name != names[0] {
				continue
			}
			if distance := distanceTo(objectName, lines, i); distance < nearest {
				best, nearest = Position{File: name, Line: i + 1}, distance
			}
		}
	}
	return best
}

// distanceTo counts the lines from line i to the nearest that ends with a name. A name usually comes before what it
// names, so the lines that follow count for much more.
func distanceTo(name string, lines []string, i int) int {
	nearest := math.MaxInt - 1
	for j, line := range lines {
		if !strings.HasSuffix(strings.NewReplacer(`"`, "", "'", "", "\r", "").Replace(line), " "+name) {
			continue
		}
		if j <= i {
			nearest = min(nearest, i-j)
		} else {
			nearest = min(nearest, (j-i)*8)
		}
	}
	return nearest
}
