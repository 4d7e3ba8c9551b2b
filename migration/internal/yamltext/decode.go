// Package yamltext parses a YAML document as Kubernetes does, and edits it with minimal changes to the text. Unchanged
// lines are kept byte for byte, and no comment is lost. Start with Parse and Document.With.
package yamltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// These limits apply to a document with its aliases expanded. Both are far above what the API server accepts.
const (
	MaxSize  = 4 << 20
	MaxDepth = 100
)

// ErrNotMap reports a document that holds a list or a single value.
var ErrNotMap = errors.New("the YAML is not a map")

// Document is YAML text and the map that it holds.
type Document struct {
	text string
	root *yaml.Node // nil if the text holds nothing
	// Data is the document's content. Do not modify it; pass a modified copy to With.
	Data map[string]any
}

// Parse reads one document. An empty one holds an empty map.
func Parse(text string) (*Document, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the YAML is larger than %d MiB", MaxSize>>20)
	}
	readable := asYAML(text)
	roots, err := Roots(strings.NewReader(readable))
	switch {
	case err != nil && strings.Contains(err.Error(), "anchor"): // The parser would quote what may be a password.
		return nil, errors.New("the YAML has an alias that leads nowhere; put quotes round a value that starts with *")
	case err != nil:
		return nil, err
	case len(roots) == 0:
		return &Document{text: text, Data: map[string]any{}}, nil
	case len(roots) > 1:
		return nil, errors.New("the YAML holds more than one document")
	case roots[0].Content[0].Kind != yaml.MappingNode:
		return nil, ErrNotMap
	}
	encoded, err := kubeyaml.YAMLToJSON([]byte(quoteKeys(readable, roots[0])))
	if err != nil { // These errors quote values too.
		return nil, errors.New("the YAML has a key or value that JSON cannot hold; " +
			"put quotes round one such as {{ name }} or .inf")
	}
	d := &Document{text: text, root: roots[0]}
	if err := utiljson.Unmarshal(encoded, &d.Data); err != nil {
		return nil, err
	}
	if d.Data == nil {
		return nil, errors.New("the YAML starts with an empty document")
	}
	return d, nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML rewrites the strings of a JSON text for the YAML parser, which supports neither \/ nor surrogate pairs. Text
// that is not JSON is returned unchanged.
func asYAML(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(text, func(literal string) string {
		var value string
		_ = json.Unmarshal([]byte(literal), &value) // The whole text is valid.
		return strconv.Quote(value)
	})
}

var booleanOrNumber = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|[-+.\d][-+.:\w]*)$`)

// quoteKeys quotes the keys that YAML 1.1 would convert, so that they stay as typed. Otherwise y and on would both
// become "true", and 010 would become "8". If two keys became equal, one of them would be dropped at random.
func quoteKeys(text string, root *yaml.Node) string {
	byLine := map[int][]*yaml.Node{}
	walk(root, func(node *yaml.Node) {
		for key := range pairs(node) {
			if key.Style == 0 && booleanOrNumber.MatchString(key.Value) {
				byLine[key.Line-1] = append(byLine[key.Line-1], key)
			}
		}
	})
	var quoted strings.Builder
	for i, line := range strings.SplitAfter(text, "\n") {
		letters, copied := []rune(line), 0
		for _, key := range slices.SortedFunc(slices.Values(byLine[i]), func(a, b *yaml.Node) int { return a.Column - b.Column }) {
			start, stop := key.Column-1, key.Column-1+len(key.Value)
			if start >= copied && stop <= len(letters) && string(letters[start:stop]) == key.Value {
				quoted.WriteString(string(letters[copied:start]) + `"` + key.Value + `"`)
				copied = stop
			}
		}
		quoted.WriteString(line[min(len(line), len(string(letters[:copied]))):])
	}
	return quoted.String()
}

// Roots returns the root nodes of a stream's non-empty documents. It returns an error if the stream exceeds the limits.
func Roots(r io.Reader) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	room := MaxSize
	for decoder := yaml.NewDecoder(r); ; {
		root := new(yaml.Node)
		if err := decoder.Decode(root); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if err := measure(root, 0, &room); err != nil {
			return nil, err
		}
		if len(root.Content) > 0 && root.Content[0].ShortTag() != "!!null" {
			roots = append(roots, root)
		}
	}
}

// measure subtracts the size of node, with its aliases expanded, from room. It fails as soon as room is used up or
// MaxDepth is exceeded.
func measure(node *yaml.Node, depth int, room *int) error {
	if depth > MaxDepth {
		return fmt.Errorf("line %d: the YAML nests more than %d levels deep", node.Line, MaxDepth)
	}
	if *room -= 2 + len(node.Value); *room < 0 {
		return fmt.Errorf("the YAML is larger than %d MiB once its aliases are expanded", MaxSize>>20)
	}
	if node.Alias != nil {
		return measure(node.Alias, depth+1, room)
	}
	for _, child := range node.Content {
		if err := measure(child, depth+1, room); err != nil {
			return err
		}
	}
	return nil
}
