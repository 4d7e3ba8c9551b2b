package manifest

import (
	"bytes"
	"fmt"
	"regexp"

	yaml "go.yaml.in/yaml/v3"
)

// maxExpansion is how many times its own size a document may become through aliases.
const maxExpansion = 50

var errAliases = fmt.Errorf("its YAML aliases expand past the limit of %d times its size; write the values out", maxExpansion)

// checkAliases measures a document before anything is expanded. The parser's own guard counts nodes,
// and so lets one long string be repeated without end.
func checkAliases(text []byte, firstLine int) error {
	if !mayHaveAnchor(text) {
		return nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return syntaxError(err, firstLine)
	}
	m := measure{limit: min(maxExpansion*len(text), MaxSize), sizes: map[*yaml.Node]int{}}
	if m.size(&root) > m.limit {
		return errAliases
	}
	return nil
}

var anchorStart = regexp.MustCompile(`^[^&\w]&[\w-]`)

// mayHaveAnchor spares most documents a second parse: the && of CEL rules is no anchor.
func mayHaveAnchor(text []byte) bool {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '&')
		if next < 0 {
			return false
		}
		if at += next; at == 0 || anchorStart.Match(text[at-1:min(at+2, len(text))]) {
			return true
		}
	}
}

type measure struct {
	limit int
	sizes map[*yaml.Node]int
}

// size returns the expanded size of node, or a number just past the limit.
func (m measure) size(node *yaml.Node) int {
	if node.Alias != nil {
		return m.sizes[node.Alias]
	}
	total := 1 + len(node.Value)
	if node.Anchor != "" {
		m.sizes[node] = m.limit + 1 // An anchor that contains itself has no end.
		defer func() { m.sizes[node] = total }()
	}
	for _, child := range node.Content {
		total = min(total+m.size(child), m.limit+1)
	}
	return total
}
