package propose

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/text"
)

// gapMark starts the comment and the message of each gap, so that the author can search for them.
const gapMark = "TODO: "

// rule is one rule of the rule language, with its keys in the order in which people write them.
type rule struct {
	ForEach    string     `yaml:"forEach,omitempty"`
	As         string     `yaml:"as,omitempty"`
	Move       string     `yaml:"move,omitempty"`
	To         string     `yaml:"to,omitempty"`
	OnConflict string     `yaml:"onConflict,omitempty"`
	Remove     string     `yaml:"remove,omitempty"`
	Convert    conversion `yaml:"convert,omitempty,flow"`
	Check      string     `yaml:"check,omitempty"`
	Message    string     `yaml:"message,omitempty"`
	When       string     `yaml:"when,omitempty"`
	Do         []rule     `yaml:"do,omitempty"`
}

type conversion struct {
	Group   string `yaml:"group,omitempty"`
	Version string `yaml:"version,omitempty"`
	Kind    string `yaml:"kind,omitempty"`
}

// move returns the rule that moves a field. Both paths must lie in the same list, if they lie in any.
func move(from crd.Path, to crd.Field) *rule {
	r := rule{Move: rulePath("", from), To: rulePath("", to.Path)}
	if to.HasDefault() { // On a cluster, the default would otherwise take precedence over the user's value.
		r.OnConflict = "overwrite"
	}
	list := enclosingList(from)
	if list == nil {
		return &r
	}
	r.Move, r.To = rulePath("$item", from[len(list):]), rulePath("$item", to.Path[len(list):])
	return &rule{ForEach: rulePath("", list), As: "item", Do: []rule{r}}
}

func removeIfEmpty(path crd.Path) *rule {
	return &rule{ForEach: rulePath("", path), As: "field", When: "field == {}", Do: []rule{{Remove: "$field"}}}
}

func failIfSet(path crd.Path) *rule {
	const message = gapMark + "no rule handles it" // The error names the field.
	return &rule{ForEach: rulePath("", path), As: "field", Do: []rule{{Check: "field == null", Message: message}}}
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// rulePath appends a path to another in the syntax of rule files, with a wildcard for each list and map.
func rulePath(start string, path crd.Path) string {
	for _, step := range path {
		switch {
		case step.Kind == crd.Item:
			start += "[*]"
		case step.Kind == crd.Entry:
			start += ".*"
		case plainKey.MatchString(step.Key):
			start += "." + step.Key
		default:
			start += "[" + strconv.Quote(step.Key) + "]"
		}
	}
	return strings.TrimPrefix(start, ".")
}

// YAML returns the draft as a rule file.
func (d Draft) YAML() (string, error) {
	var out strings.Builder
	out.WriteString("# This is a draft, made from the two schemas alone. Check every rule before you use it.\n")
	for _, kind := range d.dropped {
		fmt.Fprintf(&out, "# %sthe new release drops %s; write rules that convert its instances, if it has a successor.\n",
			gapMark, text.Printable(kind.String()))
	}
	for i, k := range d.kinds {
		if i > 0 {
			out.WriteString("---\n")
		}
		heading := struct {
			Format      int
			Group, Kind string
		}{Format: 1, Group: k.kind.Group, Kind: k.kind.Kind}
		if err := writeYAML(&out, "", heading); err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "steps:\n  - version: %q\n    do:\n", d.Version)
		for _, p := range k.proposals {
			if err := p.write(&out); err != nil {
				return "", err
			}
		}
	}
	return out.String(), nil
}

func (p proposal) write(out *strings.Builder) error {
	const indent = "      "
	if p.gap {
		p.comment = gapMark + p.comment
	}
	fmt.Fprintf(out, "%s# %s\n", indent, text.Printable(p.comment))
	if p.rule == nil {
		return nil
	}
	var node yaml.Node
	if err := node.Encode(p.rule); err != nil {
		return err
	}
	if p.gap { // A draft can have hundreds of gaps, and the author replaces each of these lines.
		node.Style = yaml.FlowStyle
	}
	return writeYAML(out, indent, []*yaml.Node{&node})
}

func writeYAML[T any](out *strings.Builder, indent string, value T) error {
	var encoded strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for line := range strings.Lines(encoded.String()) {
		out.WriteString(indent + line)
	}
	return nil
}
