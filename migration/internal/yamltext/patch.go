package yamltext

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// patcher builds the YAML nodes for new data, reusing the old nodes where it can. It does not modify the old nodes.
type patcher struct {
	// expand replaces every alias by its value.
	expand bool
	// removed holds the nodes of removed keys' values, indexed by their JSON. A value that moves is found here, and so
	// keeps its style and comments.
	removed map[string][]*yaml.Node
	reused  map[*yaml.Node]bool
	// spellings holds the original text of the booleans and numbers inside removed values, indexed by their JSON. The
	// program that reads the YAML may treat no, 1.10 and 01234 as strings, so moving them must not turn them into
	// false, 1.1 and 668.
	spellings map[string]string
}

func newPatcher(top *yaml.Node, before, after map[string]any) *patcher {
	p := &patcher{removed: map[string][]*yaml.Node{}, reused: map[*yaml.Node]bool{}, spellings: map[string]string{}}
	p.collect(top, before, after)
	return p
}

func (p *patcher) collect(node *yaml.Node, before, after map[string]any) {
	renamed := renames(before, after)
	for key, value := range pairs(node) {
		old, known := before[key.Value]
		now, kept := after[key.Value]
		_, isRenamed := renamed[key.Value]
		if known && !kept && !isRenamed && value.Kind != yaml.AliasNode {
			p.removed[fingerprint(old)] = append(p.removed[fingerprint(old)], value)
		}
		if known && !kept {
			walk(value, p.noteSpelling)
		}
		oldMap, _ := old.(map[string]any)
		if nowMap, ok := now.(map[string]any); ok {
			p.collect(value, oldMap, nowMap)
		}
	}
}

func (p *patcher) noteSpelling(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey || child.Kind != yaml.ScalarNode || child.Style != 0 || child.Value == "" {
			continue
		}
		read, err := kubeyaml.YAMLToJSON([]byte(child.Value))
		if err == nil && !bytes.ContainsAny(read, `"[{`) && string(read) != "null" {
			p.spellings[string(read)] = child.Value
		}
	}
}

// patch returns a node for the value after. It reuses as much as possible of node, whose value is before.
func (p *patcher) patch(node *yaml.Node, before, after any) *yaml.Node {
	same := reflect.DeepEqual(before, after)
	if same && (!p.expand || node.Kind == yaml.ScalarNode) {
		return node
	}
	patched := *node
	oldMap, _ := before.(map[string]any)
	oldList, _ := before.([]any)
	nowMap, isMap := after.(map[string]any)
	nowList, isList := after.([]any)
	switch {
	case node.Kind == yaml.MappingNode && len(oldMap) > 0 && isMap:
		patched.Content = p.patchPairs(node, oldMap, nowMap)
	case node.Kind == yaml.SequenceNode && len(oldList) == len(node.Content) && isList:
		patched.Content = p.patchItems(node, oldList, nowList)
	default:
		patched = *p.build(after)
		patched.Anchor, patched.HeadComment, patched.FootComment = node.Anchor, node.HeadComment, node.FootComment
		if len(patched.Content) == 0 {
			patched.LineComment = node.LineComment
		}
		quotes := node.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
		if quotes != 0 && patched.Tag == "!!str" {
			patched.Style = quotes
		}
	}
	return &patched
}

func (p *patcher) patchPairs(node *yaml.Node, before, after map[string]any) []*yaml.Node {
	var content []*yaml.Node
	renamed, written := renames(before, after), map[string]bool{}
	for key, value := range pairs(node) {
		name, isRenamed := renamed[key.Value]
		if !isRenamed {
			name = key.Value
		}
		if now, kept := after[name]; kept && !written[name] {
			content = append(content, p.patch(key, key.Value, name), p.patch(value, before[key.Value], now))
			written[name] = true
		}
	}
	for _, name := range missing(after, written) {
		content = append(content, scalar(name), p.build(after[name]))
	}
	return content
}

func (p *patcher) patchItems(node *yaml.Node, before, after []any) []*yaml.Node {
	var content []*yaml.Node
	for i, j := range align(before, after) {
		switch {
		case i < 0:
			content = append(content, p.build(after[j]))
		case j >= 0:
			content = append(content, p.patch(node.Content[i], before[i], after[j]))
		}
	}
	return content
}

// build returns a node for a value that has no old node in its position. It reuses a removed node with the same value,
// if there is one.
func (p *patcher) build(value any) *yaml.Node {
	if len(p.removed) > 0 {
		if id := fingerprint(value); len(p.removed[id]) > 0 {
			node := p.removed[id][0]
			p.removed[id], p.reused[node] = p.removed[id][1:], true
			return node
		}
	}
	switch v := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			node.Content = append(node.Content, scalar(key), p.build(v[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			node.Content = append(node.Content, p.build(item))
		}
		return node
	}
	if typed := p.spellings[fingerprint(value)]; typed != "" {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: typed}
	}
	return scalar(value)
}

func scalar(value any) *yaml.Node {
	node := new(yaml.Node)
	var back any
	text, ok := value.(string)
	if node.Encode(value) != nil || ok && (node.Decode(&back) != nil || back != text || text == "<<") {
		// The encoder picks a block style for some strings that it cannot then read.
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return node
}

// renames maps removed keys to the added keys that replace them, so that a renamed key keeps its position. Keys are
// paired if their values are equal, or if exactly one key was removed and one added.
func renames(before, after map[string]any) map[string]string {
	gone, came := missing(before, after), missing(after, before)
	if len(gone) == 0 || len(came) == 0 {
		return nil
	}
	if len(gone) == 1 && len(came) == 1 {
		if _, nested := after[came[0]].(map[string]any); !nested {
			return map[string]string{gone[0]: came[0]}
		}
	}
	byValue := map[string][]string{}
	for _, key := range came {
		byValue[fingerprint(after[key])] = append(byValue[fingerprint(after[key])], key)
	}
	renamed := map[string]string{}
	for _, key := range gone {
		if id := fingerprint(before[key]); len(byValue[id]) > 0 {
			renamed[key], byValue[id] = byValue[id][0], byValue[id][1:]
		}
	}
	return renamed
}

// align yields pairs of indexes of corresponding items in before and after. An index is -1 if the item was added or
// removed.
func align(before, after []any) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i, j, more := 0, 0, true; more && (i < len(before) || j < len(after)); {
			switch surplus := (len(before) - i) - (len(after) - j); {
			case surplus == 0 || i < len(before) && j < len(after) && reflect.DeepEqual(before[i], after[j]):
				more, i, j = yield(i, j), i+1, j+1
			case surplus > 0:
				more, i = yield(i, -1), i+1
			default:
				more, j = yield(-1, j), j+1
			}
		}
	}
}

// pairs yields the keys and values of a mapping, and nothing for any other node.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// missing returns the sorted keys that are in all but not in some.
func missing[A, B any](all map[string]A, some map[string]B) []string {
	var keys []string
	for key := range all {
		if _, found := some[key]; !found {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func fingerprint(value any) string {
	encoded, _ := json.Marshal(value) // The data came from JSON.
	return string(encoded)
}
