package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// kustomizedSuffix ends the name of a kustomization's output.
const kustomizedSuffix = " (kustomized)"

// Located is like Objects, and also returns where each object is written.
func (r Reader) Located(ctx context.Context, refs ...string) ([]*kube.Object, kube.Locations, error) {
	r.buildsSubfolders = true
	sources, err := r.readAll(ctx, refs)
	if err != nil {
		return nil, nil, err
	}
	var objects []*kube.Object
	latest, locations := map[kube.ID]*kube.Object{}, kube.Locations{}
	for _, e := range slices.Concat(sources...) {
		id := kube.IDOf(e.object)
		if latest[id] == nil || !sameContent(latest[id], e.object) {
			latest[id], objects = e.object, append(objects, e.object)
		}
		locations[latest[id]] = append(locations[latest[id]], e.location)
	}
	return objects, locations, nil
}

// objectLines returns the first line of each of the document's objects, of which there are count. If the items of a
// List cannot be told apart, each gets the line of the List. The lines of generated text are all zero.
func (d Document) objectLines(count int, isList bool) []int {
	lines := make([]int, count)
	if strings.HasSuffix(d.Name, kustomizedSuffix) {
		return lines
	}
	var offsets []int
	if isList && bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("{")) {
		offsets = jsonItemLines(d.text)
	} else if isList {
		offsets = yamlItemLines(d.text)
	}
	for i := range lines {
		if lines[i] = d.Line; len(offsets) == count {
			lines[i] += offsets[i]
		}
	}
	return lines
}

// yamlItemLines returns the line, counted from zero, of each entry of the top-level key items in block style. It scans
// the text, because a parser that keeps positions needs many times the memory for a large export.
func yamlItemLines(text []byte) []int {
	var lines []int
	number, inItems, itemIndent := -1, false, -1
	for line := range bytes.Lines(text) {
		number++
		content := bytes.TrimSpace(line)
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		switch {
		case len(content) == 0 || content[0] == '#':
		case indent == 0 && content[0] != '-':
			inItems = bytes.HasPrefix(content, []byte("items:"))
		case inItems && content[0] == '-' && (itemIndent < 0 || indent == itemIndent):
			lines, itemIndent = append(lines, number), indent
		}
	}
	return lines
}

// jsonItemLines returns the line, counted from zero, of each element of the top-level key items.
func jsonItemLines(text []byte) []int {
	decoder := json.NewDecoder(bytes.NewReader(text))
	var value json.RawMessage
	_, _ = decoder.Token() // This is the opening brace. An error here recurs in the next call.
	for {
		key, err := decoder.Token()
		if key == "items" {
			break
		}
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
	}
	_, _ = decoder.Token() // This is the opening bracket.
	var lines []int
	line, counted := 0, 0
	for decoder.More() && decoder.Decode(&value) == nil {
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		lines = append(lines, line)
	}
	return lines
}
