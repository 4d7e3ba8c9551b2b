package migration

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/migration/internal/yamltext"
)

// The limits on a rule file.
const (
	maxRulesSize = 1 << 20
	// maxRules limits the number of rules and paths after aliases are expanded, because each may have CEL to compile.
	maxRules = 20_000
)

// Parse reads a rule file, which has one YAML document for each kind. It compiles every expression, and reports each
// mistake with the file's name and the line number. docs/migrations.md describes the format.
func Parse(name string, data []byte) (Set, error) {
	if len(data) > maxRulesSize {
		return nil, fmt.Errorf("%s: a rule file may have at most %d MiB", name, maxRulesSize>>20)
	}
	roots, err := yamltext.Roots(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s: the file has no rules", name)
	}
	env, err := newEnvironment()
	if err != nil {
		return nil, err
	}
	p := &parser{name: name, base: env}
	var set Set
	for _, root := range roots {
		rules := p.document(root.Content[0])
		if !rules.Kind.Empty() && slices.ContainsFunc(set, func(r *Rules) bool { return r.Kind == rules.Kind }) {
			p.failf(root.Content[0], "%s already has rules; put all its steps in one document", rules.Kind)
		}
		set = append(set, rules)
	}
	if len(p.problems) > 0 {
		return nil, errors.Join(p.problems...)
	}
	return set, nil
}

// parser parses a rule file. It continues after a mistake, so that several can be reported at once.
type parser struct {
	name     string
	base     *cel.Env
	problems []error
	rules    int
	// conversions collects the convert rules of the step that is being parsed.
	conversions []Conversion
}

func (p *parser) document(node *yaml.Node) *Rules {
	if format := valueOf(node, "format"); format == nil {
		p.failf(node, "this is not a rule file: it does not say format: 1")
		return &Rules{}
	} else if format.Value != "1" {
		p.failf(format, "format %q is unknown; this opgrade reads format 1", format.Value)
		return &Rules{}
	}
	f := p.fields(node, "format", "group", "kind", "embedded", "images", "defaults", "steps")
	rules := &Rules{Kind: p.kind(f)}
	top := p.extend(scope{env: p.base}, node,
		cel.Variable("self", cel.DynType), cel.Variable("spec", cel.DynType), cel.Variable("strategy", cel.StringType))
	embeddings := p.embeddings(f.get("embedded"), top)
	if images := f.get("images"); images != nil {
		rules.Images = []string{}
		for _, image := range p.oneOrMore(images) {
			_, err := literalPath(p.text(image))
			p.fail(image, err)
			rules.Images = append(rules.Images, image.Value)
		}
	}
	for _, item := range p.list(f.get("defaults")) {
		rules.Defaults = append(rules.Defaults, p.managedDefault(item))
	}
	for _, item := range p.list(f.get("steps")) {
		rules.Steps = append(rules.Steps, p.step(item, top, embeddings))
	}
	return rules
}

// kind parses a document's group and kind. It rejects names that no CRD can have, because rules for them would silently
// never run.
func (p *parser) kind(f fields) schema.GroupKind {
	return p.validKind(f, schema.GroupKind{Group: f.required("group"), Kind: f.required("kind")})
}

func (p *parser) validKind(f fields, kind schema.GroupKind) schema.GroupKind {
	if kind.Group != "" && len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
		p.failf(f.get("group"), "%q is not an API group; write it in lower case and without a version, as in example.com", kind.Group)
	}
	if kind.Kind != "" && len(validation.IsDNS1035Label(strings.ToLower(kind.Kind))) > 0 {
		p.failf(f.get("kind"), "%q is not a kind; write it as the instances do, as in Widget", kind.Kind)
	}
	return kind
}

func (p *parser) embeddings(node *yaml.Node, top scope) []embedding {
	var embeddings []embedding
	codecs := map[string]codec{"yaml": yamlCodec, "flags": flagsCodec}
	for _, pair := range p.pairs(node) {
		e := embedding{fields: p.reference(pair[0], top), codec: codecs[p.text(pair[1])]}
		if e.codec == nil {
			p.failf(pair[1], "an embedded field holds yaml or flags, not %q", pair[1].Value)
		}
		embeddings = append(embeddings, e)
	}
	return embeddings
}

func (p *parser) step(node *yaml.Node, top scope, embeddings []embedding) Step {
	f := p.fields(node, "version", "name", "when", "do")
	step := Step{Version: f.required("version"), Name: f.text("name")}
	if step.Version != "" {
		_, err := parseVersion(step.Version)
		p.fail(f.get("version"), err)
	}
	step.Run = runRules([]rule{p.guarded(f, top, p.block(f.get("do"), top))}, embeddings)
	step.Conversions, p.conversions = p.conversions, nil
	return step
}

// managedDefault parses a default, whose values are keyed by the version that introduced them.
func (p *parser) managedDefault(node *yaml.Node) Default {
	f := p.fields(node, "path", "since")
	type value struct {
		since string
		value any
	}
	var values []value
	for _, pair := range p.pairs(f.get("since")) {
		_, err := parseVersion(p.text(pair[0]))
		p.fail(pair[0], err)
		values = append(values, value{pair[0].Value, p.literal(pair[1])})
	}
	if len(values) == 0 {
		p.failf(node, "a default needs since, a map from versions to values")
	}
	slices.SortStableFunc(values, func(a, b value) int { return compareVersions(b.since, a.since) })
	d := Default{Path: f.required("path"), Value: func(version string) any {
		for _, v := range values {
			if compareVersions(v.since, version) <= 0 {
				return withVersion(v.value, version)
			}
		}
		return nil
	}}
	if d.Path != "" {
		p.fail(f.get("path"), d.validate())
	}
	return d
}

// withVersion replaces {version} in a string value with the version in canonical form, without a leading "v".
func withVersion(value any, version string) any {
	text, isText := value.(string)
	if !isText {
		return value
	}
	parsed, _ := parseVersion(version)
	return strings.ReplaceAll(text, "{version}", parsed.String())
}
