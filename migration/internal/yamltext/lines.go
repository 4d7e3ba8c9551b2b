package yamltext

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (s *splicer) entry(key, value *yaml.Node, start, next, indent int) entry {
	return entry{key: key, value: value, start: start, stop: s.stop(value, indent, start, next), indent: indent}
}

// stop returns the index of the line after a value's last line. next is the line on which the next entry starts.
// Trailing comments are not part of the value, except for comment-like lines inside a block scalar.
func (s *splicer) stop(value *yaml.Node, indent, start, next int) int {
	for isBlock(value) {
		if indent = value.Content[0].Column - 1; value.Kind == yaml.SequenceNode {
			indent = indentOf(s.lines[value.Content[0].Line-1])
		}
		value = value.Content[len(value.Content)-1]
	}
	isText := value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	for ; next > start+1; next-- {
		line := s.lines[next-1]
		isEnd := strings.TrimRight(line, " \r\n") == "..."
		if !isBlank(line) && !isEnd && (!isComment(line) || isText && indentOf(line) > indent) {
			break
		}
	}
	return next
}

// linesMatchParser reports whether the parser's line numbers agree with s.lines. They can differ because the parser
// also ends a line at a lone CR or U+2028.
func (s *splicer) linesMatchParser(top *yaml.Node) bool {
	fits := !slices.ContainsFunc(s.lines, func(line string) bool {
		return strings.ContainsAny(strings.TrimSuffix(line, "\r\n"), "\r\u0085\u2028\u2029")
	})
	walk(top, func(node *yaml.Node) {
		fits = fits && (!isBlock(node) || node.Content[len(node.Content)-1].Line <= len(s.lines)+1 && node.Content[0].Line <= len(s.lines))
	})
	return fits
}

// dashed reports whether every item of a sequence starts on the line of its dash.
func (s *splicer) dashed(sequence *yaml.Node) bool {
	return !slices.ContainsFunc(sequence.Content, func(item *yaml.Node) bool {
		return item.Line > len(s.lines) || !strings.HasPrefix(strings.TrimSpace(s.lines[item.Line-1]), "-")
	})
}

// sameEdges reports whether two strings can use the same block scalar header, which depends on their leading
// indentation and trailing newlines.
func sameEdges(a, b string) bool {
	ending := func(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }
	indented := func(text string) bool { return isBlank(text) || strings.HasPrefix(strings.TrimLeft(text, "\n"), " ") }
	return ending(a) == ending(b) && !indented(a) && !indented(b)
}

// withCommentGap returns a rewritten line with as much space before its comment as the old line had.
func withCommentGap(text, oldLine, comment string) string {
	oldCode, hadComment := strings.CutSuffix(strings.TrimRight(oldLine, " \t\r\n"), comment)
	code, hasComment := strings.CutSuffix(text, " "+comment+"\n")
	gap := oldCode[len(strings.TrimRight(oldCode, " \t")):]
	if !hadComment || !hasComment || gap == "" || strings.Contains(code, "\n") {
		return text
	}
	return code + gap + comment + "\n"
}

// commentsIn returns every piece of text in lines that might be a comment.
func commentsIn(lines []string) map[string]bool {
	const mostPerLine = 8
	comments := map[string]bool{}
	for _, line := range lines {
		for range mostPerLine {
			at := strings.IndexByte(line, '#')
			if at < 0 {
				break
			}
			comments[strings.TrimSpace(line[at:])], line = true, line[at+1:]
		}
	}
	return comments
}

// commentsOf yields each line of the comments that the parser attached to node.
func commentsOf(node *yaml.Node) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment) {
			if !isBlank(line) && !yield(strings.TrimSpace(line)) {
				return
			}
		}
	}
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

func isBlock(node *yaml.Node) bool { return len(node.Content) > 0 && node.Style&yaml.FlowStyle == 0 }
func isBlank(line string) bool     { return strings.TrimSpace(line) == "" }
func isComment(line string) bool   { return strings.HasPrefix(strings.TrimSpace(line), "#") }
func indentOf(line string) int     { return len(line) - len(strings.TrimLeft(line, " ")) }
