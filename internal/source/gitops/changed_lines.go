package gitops

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"go.yaml.in/yaml/v3"
)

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
