// Package yamltext reads a YAML document as Kubernetes does, and changes it as a person would:
// lines that hold nothing new stay byte for byte, and no comment is lost.
package yamltext

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// The limits on a document, with its aliases expanded. The API server refuses an object long before either.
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
	// Data must not be changed; hand a changed copy to With.
	Data map[string]any
}

// Parse reads one document. An empty one holds an empty map.
func Parse(text string) (*Document, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the YAML is larger than %d MiB", MaxSize>>20)
	}
	roots, err := Roots(strings.NewReader(text))
	switch {
	case err != nil:
		return nil, err
	case len(roots) == 0:
		return &Document{text: text, Data: map[string]any{}}, nil
	case len(roots) > 1:
		return nil, errors.New("the YAML holds more than one document")
	case roots[0].Content[0].Kind != yaml.MappingNode:
		return nil, ErrNotMap
	}
	encoded, err := kubeyaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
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

// Roots returns the document nodes of a stream that are not empty, and refuses one that is past the limits.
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

// measure walks through aliases, and stops as soon as the room is used up.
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
