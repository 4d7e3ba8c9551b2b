package yamltext

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// splicer copies a document line by line, and rewrites only the entries that have changed. An entry is a key with its
// value, or a list item.
type splicer struct {
	*patcher
	lines   []string
	newline string
	out     []outLine
}

type outLine struct {
	text string
	// unlessReused is set if the line is a comment from that removed node. The line is dropped if the node is reused
	// elsewhere, because its comments move with it.
	unlessReused *yaml.Node
}

// entry is the position of an entry in the text: the lines from start up to but not including stop, indented by indent.
type entry struct {
	key, value          *yaml.Node // key is nil for a list item
	start, stop, indent int
}

func (s *splicer) String() string {
	var text strings.Builder
	for _, line := range s.out {
		if !s.reused[line.unlessReused] {
			text.WriteString(line.text)
		}
	}
	return text.String()
}

// mapping writes the lines from a block mapping's first key up to stop.
func (s *splicer) mapping(node *yaml.Node, before, after map[string]any, stop int) {
	renamed, written := renames(before, after), map[string]bool{}
	indent := node.Content[0].Column - 1
	for i := 0; i < len(node.Content); i += 2 {
		next := stop
		if i+2 < len(node.Content) {
			next = node.Content[i+2].Line - 1
		}
		e := s.entry(node.Content[i], node.Content[i+1], node.Content[i].Line-1, next, indent)
		old, known := before[e.key.Value]
		name, isRenamed := renamed[e.key.Value]
		if !isRenamed {
			name = e.key.Value
		}
		switch now, kept := after[name]; {
		case !known: // Such as <<, which brings in the keys of another map.
			s.keep(e.start, e.stop)
		case kept:
			s.change(s.rename(e, name), old, now)
			written[name] = true
		default:
			s.keepComments(e, "", e.value)
		}
		s.keep(e.stop, next)
	}
	for _, name := range missing(after, written) {
		if old, inherited := before[name]; !inherited || !reflect.DeepEqual(old, after[name]) {
			s.write(render(scalar(name), s.build(after[name])), indent)
		}
	}
}

// sequence writes the lines from a block sequence's first item up to stop.
func (s *splicer) sequence(node *yaml.Node, before, after []any, stop int) {
	indent := indentOf(s.lines[node.Content[0].Line-1])
	for i, j := range align(before, after) {
		if i < 0 {
			s.write(render(nil, s.build(after[j])), indent)
			continue
		}
		next := stop
		if i+1 < len(node.Content) {
			next = node.Content[i+1].Line - 1
		}
		e := s.entry(nil, node.Content[i], node.Content[i].Line-1, next, indent)
		if j < 0 {
			s.keepComments(e, "", nil)
		} else {
			s.change(e, before[i], after[j])
		}
		s.keep(e.stop, next)
	}
}

// rename changes an entry's key, keeping the rest of its line.
func (s *splicer) rename(e entry, name string) entry {
	if name == e.key.Value {
		return e
	}
	line := s.lines[e.start]
	if _, rest, found := strings.Cut(line, e.key.Value); found {
		key := strings.TrimSpace(encode(scalar(name)))
		s.lines[e.start] = strings.Repeat(" ", e.indent) + key + strings.TrimLeft(rest, `"'`)
	}
	e.key = s.patch(e.key, e.key.Value, name)
	return e
}

func (s *splicer) change(e entry, before, after any) {
	oldMap, _ := before.(map[string]any)
	oldList, _ := before.([]any)
	oldText, _ := before.(string)
	nowMap, _ := after.(map[string]any)
	nowList, _ := after.([]any)
	nowText, _ := after.(string)
	switch block := isBlock(e.value); {
	case reflect.DeepEqual(before, after):
		s.keep(e.start, e.stop)
	case block && len(oldMap) > 0 && len(nowMap) > 0 && e.key == nil:
		s.mappingItem(e, oldMap, nowMap)
	case block && len(oldMap) > 0 && len(nowMap) > 0:
		s.keep(e.start, e.value.Content[0].Line-1)
		s.mapping(e.value, oldMap, nowMap, e.stop)
	case block && len(oldList) == len(e.value.Content) && len(nowList) > 0 && e.key != nil && s.dashed(e.value):
		s.keep(e.start, e.value.Content[0].Line-1)
		s.sequence(e.value, oldList, nowList, e.stop)
	case e.value.Style == yaml.LiteralStyle && e.value.Line-1 == e.start && e.start+1 < e.stop &&
		sameEdges(oldText, nowText):
		first := e.start + 1 + slices.IndexFunc(s.lines[e.start+1:e.stop], func(line string) bool {
			return !isBlank(line)
		})
		s.keep(e.start, e.start+1)
		s.write(strings.TrimRight(nowText, "\n")+"\n", indentOf(s.lines[first]))
	default:
		text := render(e.key, s.patch(e.value, before, after))
		s.keepComments(e, text, nil)
		s.write(withCommentGap(text, s.lines[e.start], e.value.LineComment), e.indent)
	}
}

// mappingItem writes a list item that is a map. The item's first key may be removed, so the dash is taken off that line
// and put on whichever key ends up first.
func (s *splicer) mappingItem(e entry, before, after map[string]any) {
	firstKey, written := e.value.Content[0].Line-1, len(s.out)
	if firstKey > e.start {
		s.keep(e.start, firstKey)
		s.mapping(e.value, before, after, e.stop)
		return
	}
	s.lines[e.start] = strings.Replace(s.lines[e.start], "-", " ", 1)
	s.mapping(e.value, before, after, e.stop)
	for i, line := range s.out[written:] {
		if !isBlank(line.text) && !isComment(line.text) && len(line.text) > e.indent {
			s.out[written+i].text = line.text[:e.indent] + "-" + line.text[e.indent+1:]
			return
		}
	}
}

// keepComments writes those comments of an entry that are missing from its new text, each on its own line.
func (s *splicer) keepComments(e entry, text string, removed *yaml.Node) {
	old, kept := commentsIn(s.lines[e.start:e.stop]), commentsIn(strings.SplitAfter(text, "\n"))
	note := func(node, unlessReused *yaml.Node) {
		for comment := range commentsOf(node) {
			if old[comment] && !kept[comment] {
				kept[comment] = true
				s.out = append(s.out, outLine{strings.Repeat(" ", e.indent) + comment + s.newline, unlessReused})
			}
		}
	}
	if e.key != nil {
		note(e.key, nil)
	}
	walk(e.value, func(node *yaml.Node) { note(node, removed) })
}

func (s *splicer) keep(start, stop int) {
	for _, line := range s.lines[start:max(start, stop)] {
		s.out = append(s.out, outLine{text: line})
	}
}

func (s *splicer) write(text string, indent int) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			line = strings.Repeat(" ", indent) + line
		}
		s.out = append(s.out, outLine{text: line + s.newline})
	}
}

// render writes one entry, without the comments before and after it, which stay where they are in the text.
func render(key, value *yaml.Node) string {
	bare := func(node *yaml.Node) *yaml.Node {
		copied := *node
		copied.HeadComment, copied.FootComment = "", ""
		return &copied
	}
	if key == nil {
		return encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{bare(value)}})
	}
	key = bare(key)
	if !isBlock(value) {
		key.LineComment = "" // The encoder would put it before the value. keepComments writes it.
	}
	return encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, bare(value)}})
}
