package yamltext

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// With returns the document's text, changed to hold data. The result is read back before it is returned.
func (d *Document) With(data map[string]any) (string, error) {
	if reflect.DeepEqual(d.Data, data) {
		return d.text, nil
	}
	for _, write := range []func(map[string]any) string{d.asJSON, d.spliced, d.rewritten} {
		text := write(data)
		if read, err := Parse(text); err == nil && text != "" && reflect.DeepEqual(read.Data, data) {
			return text, nil
		}
	}
	return "", errors.New("the changed YAML would not read back the same; change it by hand")
}

// spliced returns the text with only the changed lines replaced, or "" if the document's layout does not allow that.
func (d *Document) spliced(data map[string]any) string {
	if d.root == nil || !isBlock(d.root.Content[0]) {
		return ""
	}
	top := d.root.Content[0]
	s := splicer{lines: strings.SplitAfter(d.text, "\n"), patcher: newPatcher(top, d.Data, data), newline: d.newline()}
	last := len(s.lines) - 1
	unterminated := s.lines[last] != ""
	if s.lines[last] += s.newline; !unterminated {
		s.lines = s.lines[:last]
	}
	if !s.linesMatchParser(top) {
		return ""
	}
	start, stop := top.Content[0].Line-1, s.stop(top, 0, 0, len(s.lines))
	s.keep(0, start)
	s.mapping(top, d.Data, data, stop)
	if len(data) == 0 {
		s.write("{}", 0)
	}
	s.keep(stop, len(s.lines))
	text := s.String()
	read, err := Parse(strings.TrimSuffix(text, s.newline))
	if unterminated && err == nil && reflect.DeepEqual(read.Data, data) {
		return strings.TrimSuffix(text, s.newline)
	}
	return text
}

// rewritten encodes the whole document again, which keeps comments and key order but not the layout. It expands
// aliases, so it also works when only one use of an anchor changes.
func (d *Document) rewritten(data map[string]any) string {
	if d.root == nil {
		return strings.TrimLeft(d.text+"\n", "\r\n") + encode(new(patcher).build(data))
	}
	root := *d.root
	root.Content = []*yaml.Node{(&patcher{expand: true}).patch(root.Content[0], d.Data, data)}
	text := encode(&root)
	var lostComments strings.Builder
	kept := commentsIn(strings.SplitAfter(text, "\n"))
	walk(d.root, func(node *yaml.Node) {
		for comment := range commentsOf(node) {
			if !kept[comment] {
				lostComments.WriteString(comment + "\n")
			}
		}
	})
	text = strings.ReplaceAll(lostComments.String()+text, "\n", d.newline())
	if strings.HasPrefix(d.text, "---") {
		return "---" + d.newline() + text
	}
	return text
}

// asJSON returns data as JSON with the document's key order and indentation, or "" if the document is not JSON.
func (d *Document) asJSON(data map[string]any) string {
	if d.root == nil || !json.Valid([]byte(d.text)) {
		return ""
	}
	var compact, indented bytes.Buffer
	writeJSON(&compact, d.root.Content[0], data)
	body := strings.TrimRight(d.text, " \t\r\n")
	_, second, multiline := strings.Cut(strings.TrimSpace(body), "\n")
	if !multiline {
		return strings.ReplaceAll(compact.String(), "\n", "") + d.text[len(body):]
	}
	indent := second[:len(second)-len(strings.TrimLeft(second, " \t"))]
	_ = json.Indent(&indented, compact.Bytes(), "", indent) // If this fails, Document.With rejects the result.
	return strings.ReplaceAll(strings.TrimSpace(indented.String()), "\n", d.newline()) + d.text[len(body):]
}

// writeJSON writes value with its keys in the order that they have in like, which may be nil.
func writeJSON(out *bytes.Buffer, like *yaml.Node, value any) {
	separate := func(i int) {
		if i > 0 {
			out.WriteByte(',')
		}
	}
	switch v := value.(type) {
	case map[string]any:
		out.WriteByte('{')
		keys, nodes := orderedKeys(like, v)
		for i, key := range keys {
			separate(i)
			writeJSON(out, nil, key)
			out.WriteByte(':')
			writeJSON(out, nodes[key], v[key])
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for i, item := range v {
			separate(i)
			var node *yaml.Node
			if like != nil && i < len(like.Content) {
				node = like.Content[i]
			}
			writeJSON(out, node, item)
		}
		out.WriteByte(']')
	default:
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(v)
	}
}

func orderedKeys(like *yaml.Node, data map[string]any) ([]string, map[string]*yaml.Node) {
	var keys []string
	nodes := map[string]*yaml.Node{}
	for key, value := range pairs(like) {
		if _, kept := data[key.Value]; kept && nodes[key.Value] == nil {
			keys, nodes[key.Value] = append(keys, key.Value), value
		}
	}
	return append(keys, missing(data, nodes)...), nodes
}

func (d *Document) newline() string {
	if first, _, _ := strings.Cut(d.text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// encode returns node as YAML, or "" if it cannot be encoded. Document.With detects that failure when it parses the
// result.
func encode(node *yaml.Node) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if encoder.Encode(node) != nil || encoder.Close() != nil {
		return ""
	}
	return text.String()
}
