package migration

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// fieldPath is the location of a field. Each element is a map key, or a list index in decimal.
type fieldPath []string

var plainKey = regexp.MustCompile(`^[^.\[\]"'$*\s]+$`)

// String formats the path in the syntax of rule files, such as spec.args["log.level"].
func (p fieldPath) String() string {
	var text strings.Builder
	for i, key := range p {
		switch {
		case !plainKey.MatchString(key):
			text.WriteString("[" + strconv.Quote(key) + "]")
		case i > 0:
			text.WriteString("." + key)
		default:
			text.WriteString(key)
		}
	}
	return text.String()
}

// segment is one element of a path as it is written in a rule.
type segment struct {
	// key is a map key or list index. Unless quoted is true, a * in it is a wildcard.
	key    string
	quoted bool
	// variable is true for a $name, which is allowed only as the first segment.
	variable bool
	// expression is the CEL in [...], which computes the key.
	expression string
}

func (s segment) isPattern() bool { return !s.quoted && strings.Contains(s.key, "*") }

var (
	nameSegment    = regexp.MustCompile(`^[^.\[\]"'\s]+`)
	indexSegment   = regexp.MustCompile(`^(\d+|\*)$`)
	literalSegment = regexp.MustCompile(`^("([^"\\]|\\.)*"|'[^']*')$`)
)

// splitPath parses paths such as spec.ports[0].name, spec.args["a.b"], $item.tls and spec.receivers[key + "2"].
func splitPath(text string) ([]segment, error) {
	var segments []segment
	for rest := text; rest != "" || segments == nil; {
		next, after, err := cutSegment(rest, segments == nil)
		if err != nil {
			return nil, fmt.Errorf("path %q: %w", text, err)
		}
		segments, rest = append(segments, next), after
	}
	if len(segments) > maxDepth {
		return nil, fmt.Errorf("path has more than %d keys", maxDepth)
	}
	return segments, nil
}

func cutSegment(text string, first bool) (segment, string, error) {
	if strings.HasPrefix(text, "[") {
		end := closingBracket(text)
		if end < 0 {
			return segment{}, "", errors.New("a [ is never closed")
		}
		s, err := bracketSegment(strings.TrimSpace(text[1:end]))
		return s, text[end+1:], err
	}
	text, dotted := strings.CutPrefix(text, ".")
	name := nameSegment.FindString(text)
	if name == "" || dotted == first {
		return segment{}, "", errors.New(`write keys between dots, and a key with dots or spaces as ["a.b"]`)
	}
	if variable, ok := strings.CutPrefix(name, "$"); ok {
		if !first {
			return segment{}, "", fmt.Errorf("%s can only start a path; write [%s] to use its value as a key",
				name, variable)
		}
		return segment{key: variable, variable: true}, text[len(name):], nil
	}
	return segment{key: name}, text[len(name):], nil
}

func bracketSegment(inside string) (segment, error) {
	switch {
	case inside == "":
		return segment{}, errors.New("[] is empty; write [*] for every item")
	case indexSegment.MatchString(inside):
		return segment{key: inside}, nil
	case !literalSegment.MatchString(inside):
		return segment{expression: inside}, nil
	case inside[0] == '\'':
		return segment{key: inside[1 : len(inside)-1], quoted: true}, nil
	}
	key, err := strconv.Unquote(inside)
	if err != nil {
		return segment{}, fmt.Errorf("%s: %w", inside, err)
	}
	return segment{key: key, quoted: true}, nil
}

// closingBracket finds the ] that closes the [ which text starts with, or returns -1.
func closingBracket(text string) int {
	var depth int
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '[':
			depth++
		case c == ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// literalPath reads a path that names exactly one field.
func literalPath(text string) (fieldPath, error) {
	segments, err := splitPath(text)
	if err != nil {
		return nil, err
	}
	path := make(fieldPath, len(segments))
	for i, s := range segments {
		if s.variable || s.expression != "" || s.isPattern() {
			return nil, fmt.Errorf("path %q must name one field, without *, $ or an expression", text)
		}
		path[i] = s.key
	}
	return path, nil
}

// writable returns an error if a step may not change the field at p. Steps may not change an instance's apiVersion,
// kind or status, or any metadata except labels and annotations.
func (p fieldPath) writable() error {
	switch {
	case p[0] == "metadata" && len(p) > 2 && (p[1] == "labels" || p[1] == "annotations"):
	case p[0] == "apiVersion" || p[0] == "kind":
		return fmt.Errorf("%s cannot be changed by this rule; use convert: {group, version, kind}", p)
	case p[0] == "metadata" || p[0] == "status":
		return fmt.Errorf("%s cannot be changed; a step may change the spec, a label or an annotation", p)
	}
	return nil
}

// hasPrefix reports whether p is prefix, or lies beneath it.
func (p fieldPath) hasPrefix(prefix fieldPath) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

func (p fieldPath) last() string { return p[len(p)-1] }
