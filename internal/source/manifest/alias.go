package manifest

import (
	"bytes"
	"fmt"
	"regexp"

	yaml "go.yaml.in/yaml/v3"
)

// maxExpansion is the largest factor by which YAML aliases may enlarge a document.
const maxExpansion = 50

var errAliases = fmt.Errorf("its YAML aliases expand past the limit of %d times its size; write the values out",
	maxExpansion)

// checkAliases rejects a document that would grow too large when its aliases are expanded. The parser's own limit
// counts only nodes, so it would allow one long string to be repeated until memory runs out.
func checkAliases(text []byte, firstLine int) error {
	if !mayHaveAnchor(text) {
		return nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return syntaxError(err, firstLine)
	}
	m := expansion{limit: min(maxExpansion*len(text), MaxSize), sizes: map[*yaml.Node]int{}}
	if m.size(&root) > m.limit {
		return errAliases
	}
	return nil
}

var anchorStart = regexp.MustCompile(`^[^&\w]&[\w-]`)

// mayHaveAnchor is a quick test that saves most documents from being parsed twice. It does not mistake the && in CEL
// rules for an anchor.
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

// expansion computes the size of a YAML document with its aliases expanded. sizes caches the size of each anchor.
type expansion struct {
	limit int
	sizes map[*yaml.Node]int
}

// size returns the expanded size of node, capped at just above the limit.
func (m expansion) size(node *yaml.Node) int {
	if node.Alias != nil {
		return m.sizes[node.Alias]
	}
	total := 1 + len(node.Value)
	if node.Anchor != "" {
		m.sizes[node] = m.limit + 1 // An anchor that contains itself expands without limit.
		defer func() { m.sizes[node] = total }()
	}
	for _, child := range node.Content {
		total = min(total+m.size(child), m.limit+1)
	}
	return total
}
