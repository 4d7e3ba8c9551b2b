package migration

import (
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	"go.yaml.in/yaml/v3"
)

// scope is what the rules at one place in a file can refer to.
type scope struct {
	env   *cel.Env
	names []string
	// visits has, for each combination of the enclosing forEach rules' paths, what their names stand for.
	visits [][]item
}

func (s scope) combinations() [][]item {
	if s.names == nil {
		return [][]item{nil}
	}
	return s.visits
}

var variableName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)

func (p *parser) block(node *yaml.Node, s scope) []rule {
	var rules []rule
	for _, item := range p.list(node) {
		if p.rules += len(s.combinations()); p.rules > maxRules {
			p.failf(node, "the file has more than %d rules, counting each once for every path of its forEach", maxRules)
			break
		}
		rules = append(rules, p.rule(item, s))
	}
	return rules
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
		operation = p.remove(f, s)
	case valueOf(node, "check") != nil:
		f = p.fields(node, "check", "message", "severity", "when")
		operation = checkRule{p.expression(f.get("check"), s, cel.BoolType), f.required("message"), f.choice("severity", "block", "warn") == "warn"}
	case valueOf(node, "do") != nil:
		f = p.fields(node, "when", "do")
		return p.guarded(f, s, p.block(f.get("do"), s))
	default:
		p.failf(node, "a rule needs one of set, remove, move, check, forEach and do")
		return nil
	}
	return p.guarded(f, s, []rule{operation})
}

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
	m := moveRule{
		from:       p.single(f.get("move"), s),
		to:         p.single(f.get("to"), s),
		expr:       p.valueExpression(f, s),
		onConflict: onConflict(f.choice("onConflict", string(byStrategy), string(keep), string(overwrite))),
	}
	for _, items := range s.combinations() {
		p.moves = append(p.moves, Move{From: m.from.outline(items), To: m.to.outline(items)})
	}
	return m
}

func (p *parser) remove(f fields, s scope) rule {
	var r removeRule
	for _, node := range p.oneOrMore(f.get("remove")) {
		if p.rules += len(s.combinations()); p.rules > maxRules {
			p.failf(f.node, "the file removes more than %d paths", maxRules)
			break
		}
		ref := p.writable(node, s)
		r.fields = append(r.fields, ref)
		for _, items := range s.combinations() {
			p.moves = append(p.moves, Move{From: ref.outline(items)})
		}
	}
	return r
}

func (p *parser) forEach(f fields, outer scope) rule {
	loop := forEachRule{name: f.required("as")}
	taken := []string{"self", "spec", "strategy", "value"}
	for _, name := range outer.names {
		taken = append(taken, name, name+keySuffix)
	}
	if !variableName.MatchString(loop.name) || slices.Contains(taken, loop.name) || slices.Contains(taken, loop.name+keySuffix) {
		if loop.name != "" {
			p.failf(f.get("as"), "as needs a name of letters and digits that is not in use, not %q", loop.name)
		}
		return nil
	}
	inner := p.extend(outer, f.node, cel.Variable(loop.name, cel.DynType), cel.Variable(loop.name+keySuffix, cel.StringType))
	inner.names, inner.visits = append(slices.Clip(outer.names), loop.name), nil
	for _, node := range p.oneOrMore(f.get("forEach")) {
		ref := p.reference(node, outer)
		loop.fields = append(loop.fields, ref)
		for _, items := range outer.combinations() {
			if len(inner.visits) <= maxRules { // One more is enough for block to refuse the file.
				inner.visits = append(inner.visits, append(slices.Clip(items), item{loop.name, ref.outline(items)}))
			}
		}
	}
	if f.get("do") == nil {
		p.failf(f.node, "do is missing")
	}
	loop.body = p.guarded(f, inner, p.block(f.get("do"), inner))
	return loop
}

// single reads the path of one field to change.
func (p *parser) single(node *yaml.Node, s scope) reference {
	ref := p.writable(node, s)
	if slices.ContainsFunc(ref.segments, segment.isPattern) {
		p.failf(node, "set and move take one field; go through the matches of * with forEach")
	}
	return ref
}

func (p *parser) writable(node *yaml.Node, s scope) reference {
	ref := p.reference(node, s)
	for _, items := range s.combinations() {
		if path := ref.outline(items); len(path) > 0 && path.writable() != nil {
			p.fail(node, path.writable())
			break
		}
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
