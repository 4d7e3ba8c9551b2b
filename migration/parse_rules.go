package migration

import (
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// scope holds the variables that are available at one point in a rule file.
type scope struct {
	env *cel.Env
	// names lists the variables of the enclosing forEach rules.
	names []string
}

var variableName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)

func (p *parser) block(node *yaml.Node, s scope) []rule {
	var rules []rule
	for _, item := range p.list(node) {
		if p.count(node) {
			rules = append(rules, p.rule(item, s))
		}
	}
	return rules
}

// count counts one more rule or path, and reports whether the file is still within maxRules.
func (p *parser) count(node *yaml.Node) bool {
	if p.rules++; p.rules == maxRules+1 {
		p.failf(node, "the file has more than %d rules and paths", maxRules)
	}
	return p.rules <= maxRules
}

func (p *parser) rule(node *yaml.Node, s scope) rule {
	var f fields
	var operation rule
	switch {
	case valueOf(node, "forEach") != nil:
		return p.forEach(p.fields(node, "forEach", "as", "when", "do"), s)
	case valueOf(node, "set") != nil:
		f = p.fields(node, "set", "value", "expr", "onConflict", "when")
		operation = p.set(f, s)
	case valueOf(node, "move") != nil:
		f = p.fields(node, "move", "to", "expr", "onConflict", "when")
		operation = p.move(f, s)
	case valueOf(node, "remove") != nil:
		f = p.fields(node, "remove", "when")
		operation = removeRule{fields: p.references(f.get("remove"), s, p.writable)}
	case valueOf(node, "check") != nil:
		f = p.fields(node, "check", "message", "severity", "when")
		operation = checkRule{
			condition: p.expression(f.get("check"), s, cel.BoolType),
			message:   f.required("message"),
			warn:      f.choice("severity", "block", "warn") == "warn",
		}
	case valueOf(node, "convert") != nil:
		f = p.fields(node, "convert", "when")
		operation = p.convert(p.fields(f.get("convert"), "group", "version", "kind"))
	case valueOf(node, "do") != nil:
		f = p.fields(node, "when", "do")
		return p.guarded(f, s, p.block(f.get("do"), s))
	default:
		p.failf(node, "a rule needs one of set, remove, move, convert, check, forEach and do")
		return nil
	}
	return p.guarded(f, s, []rule{operation})
}

// guarded wraps rules in the condition from f's "when" key, if there is one.
func (p *parser) guarded(f fields, s scope, rules []rule) rule {
	return whenRule{condition: p.expression(f.get("when"), s, cel.BoolType), rules: rules}
}

func (p *parser) set(f fields, s scope) rule {
	if (f.get("value") == nil) == (f.get("expr") == nil) {
		p.failf(f.node, "set needs either value or expr")
	}
	return setRule{
		field:      p.single(f.get("set"), s),
		literal:    p.literal(f.get("value")),
		expr:       p.valueExpression(f, s),
		onConflict: onConflict(f.choice("onConflict", string(overwrite), string(keep), string(byStrategy))),
	}
}

func (p *parser) move(f fields, s scope) rule {
	if f.required("to") == "" {
		return nil
	}
	return moveRule{
		from:       p.single(f.get("move"), s),
		to:         p.single(f.get("to"), s),
		expr:       p.valueExpression(f, s),
		onConflict: onConflict(f.choice("onConflict", string(byStrategy), string(keep), string(overwrite))),
	}
}

func (p *parser) convert(f fields) rule {
	kind := p.validKind(f, schema.GroupKind{Group: f.text("group"), Kind: f.text("kind")})
	to := Conversion{Group: kind.Group, Version: f.text("version"), Kind: kind.Kind}
	if to == (Conversion{}) {
		p.failf(f.node, "convert needs a group, a version or a kind")
	} else if to.Version != "" && len(validation.IsDNS1035Label(to.Version)) > 0 {
		p.failf(f.get("version"), "%q is not an API version; write it without the group, as in v1", to.Version)
	}
	p.conversions = append(p.conversions, to)
	return convertRule{to: to}
}

// references reads one path, or a list of them.
func (p *parser) references(node *yaml.Node, s scope, read func(*yaml.Node, scope) reference) []reference {
	var refs []reference
	for _, item := range p.oneOrMore(node) {
		if p.count(node) {
			refs = append(refs, read(item, s))
		}
	}
	return refs
}

func (p *parser) forEach(f fields, outer scope) rule {
	loop := forEachRule{name: f.required("as")}
	taken := []string{"self", "spec", "strategy", "value"}
	for _, name := range outer.names {
		taken = append(taken, name, name+keySuffix)
	}
	if !variableName.MatchString(loop.name) || slices.Contains(taken, loop.name) ||
		slices.Contains(taken, loop.name+keySuffix) {
		if loop.name != "" {
			p.failf(f.get("as"), "as needs a name of letters and digits that is not in use, not %q", loop.name)
		}
		return nil
	}
	inner := p.extend(outer, f.node, cel.Variable(loop.name, cel.DynType),
		cel.Variable(loop.name+keySuffix, cel.StringType))
	inner.names = append(slices.Clip(outer.names), loop.name)
	loop.fields = p.references(f.get("forEach"), outer, p.reference)
	if f.get("do") == nil {
		p.failf(f.node, "do is missing")
	}
	loop.body = p.guarded(f, inner, p.block(f.get("do"), inner))
	return loop
}

// single parses a path that must identify exactly one writable field.
func (p *parser) single(node *yaml.Node, s scope) reference {
	ref := p.writable(node, s)
	if slices.ContainsFunc(ref.segments, segment.isPattern) {
		p.failf(node, "set and move take one field; go through the matches of * with forEach")
	}
	return ref
}

// writable parses a path and rejects it if steps may not change that part of an instance. A path that starts with a
// $name or has a computed key is checked again when the rule runs.
func (p *parser) writable(node *yaml.Node, s scope) reference {
	ref := p.reference(node, s)
	var path fieldPath
	for _, segment := range ref.segments {
		path = append(path, segment.key)
	}
	if len(path) > 0 && !ref.segments[0].variable {
		p.fail(node, path.writable())
	}
	return ref
}

func (p *parser) reference(node *yaml.Node, s scope) reference {
	segments, err := splitPath(p.text(node))
	p.fail(node, err)
	ref := reference{segments: segments, keys: map[int]*expression{}}
	for i, segment := range segments {
		if segment.variable && !slices.Contains(s.names, segment.key) {
			p.failf(node, "no forEach around this rule says as: %s", segment.key)
		}
		if segment.expression != "" {
			ref.keys[i], err = compile(s.env, segment.expression, p.place(node), cel.DynType)
			p.fail(node, err)
		}
	}
	return ref
}

func (p *parser) valueExpression(f fields, s scope) *expression {
	if f.get("expr") == nil {
		return nil
	}
	return p.expression(f.get("expr"), p.extend(s, f.node, cel.Variable("value", cel.DynType)), cel.DynType)
}

func (p *parser) expression(node *yaml.Node, s scope, want *cel.Type) *expression {
	if node == nil {
		return nil
	}
	e, err := compile(s.env, p.text(node), p.place(node), want)
	p.fail(node, err)
	return e
}

func (p *parser) extend(s scope, node *yaml.Node, variables ...cel.EnvOption) scope {
	env, err := s.env.Extend(variables...)
	if p.fail(node, err); err == nil {
		s.env = env
	}
	return s
}
