package migration

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxProblems limits how many mistakes are reported for one file.
const maxProblems = 20

func (p *parser) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", p.name, node.Line) }

// fail records err unless its line already has an error, since further errors on a line usually follow from the first.
func (p *parser) fail(node *yaml.Node, err error) {
	if err == nil || len(p.problems) == maxProblems {
		return
	}
	prefix := p.place(node) + ": "
	if !slices.ContainsFunc(p.problems, func(e error) bool { return strings.HasPrefix(e.Error(), prefix) }) {
		p.problems = append(p.problems, fmt.Errorf("%s%w", prefix, err))
	}
}

func (p *parser) failf(node *yaml.Node, format string, args ...any) {
	p.fail(node, fmt.Errorf(format, args...))
}

// fields is a YAML map that has been checked for unknown keys.
type fields struct {
	parser *parser
	node   *yaml.Node
}

func (p *parser) fields(node *yaml.Node, allowed ...string) fields {
	for _, pair := range p.pairs(node) {
		if !slices.Contains(allowed, pair[0].Value) {
			p.failf(pair[0], "unknown key %q; the keys here are %s", pair[0].Value, strings.Join(allowed, ", "))
		}
	}
	return fields{parser: p, node: node}
}

func (f fields) get(key string) *yaml.Node { return valueOf(f.node, key) }

func (f fields) text(key string) string { return f.parser.text(f.get(key)) }

func (f fields) required(key string) string {
	text := f.text(key)
	if text == "" {
		f.parser.failf(f.node, "%s is missing", key)
	}
	return text
}

// choice returns the value of key, which must be one of choices. The first choice is the default.
func (f fields) choice(key string, choices ...string) string {
	if f.get(key) == nil {
		return choices[0]
	}
	text := strings.ToLower(f.text(key))
	if !slices.Contains(choices, text) {
		f.parser.failf(f.get(key), "%s is one of %s, not %q", key, strings.Join(choices, ", "), text)
	}
	return text
}

// text returns a value as it was typed, so that the version 1.20 does not become 1.2.
func (p *parser) text(node *yaml.Node) string {
	if node == nil || isNull(node) {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		p.failf(node, "expected text; put it in quotes if it starts with [ or {, or holds a colon")
	}
	return node.Value
}

func (p *parser) pairs(node *yaml.Node) [][2]*yaml.Node {
	if node == nil || isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		p.failf(node, "expected a map")
		return nil
	}
	var pairs [][2]*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := dealias(pair[0])
		if seen[key.Value] {
			p.failf(key, "%s appears twice", key.Value)
		}
		seen[key.Value], pairs = true, append(pairs, [2]*yaml.Node{key, dealias(pair[1])})
	}
	return pairs
}

func (p *parser) list(node *yaml.Node) []*yaml.Node {
	if node == nil || isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		p.failf(node, "expected a list")
		return nil
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = dealias(item)
	}
	return items
}

func (p *parser) oneOrMore(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return p.list(node)
	}
	return []*yaml.Node{node}
}

// literal returns a value in the types of unstructured data.
func (p *parser) literal(node *yaml.Node) any {
	switch {
	case node == nil:
		return nil
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for _, pair := range p.pairs(node) {
			fields[p.text(pair[0])] = p.literal(pair[1])
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range p.list(node) {
			items = append(items, p.literal(item))
		}
		return items
	case node.ShortTag() == "!!timestamp":
		return node.Value
	}
	var value any
	p.fail(node, node.Decode(&value))
	value, err := asJSON(value)
	p.fail(node, err)
	return value
}

// valueOf returns the value of a key in a map, or nil.
func valueOf(node *yaml.Node, key string) *yaml.Node {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if dealias(pair[0]).Value == key {
			return dealias(pair[1])
		}
	}
	return nil
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
