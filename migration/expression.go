package migration

import (
	"errors"
	"fmt"
	"math"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
)

// keySuffix is appended to a forEach variable's name to name the variable for its key, as in receiver and receiverKey.
const keySuffix = "Key"

// expression is a compiled CEL expression.
type expression struct {
	program cel.Program
	// place is the file and line, for errors.
	place string
}

// newEnvironment returns the CEL environment for rules. The library versions are pinned, so that a rule file keeps its
// meaning when CEL is updated.
func newEnvironment() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(cel.OptionalTypesVersion(2)),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(ext.StringsVersion(5)),
		ext.Lists(ext.ListsVersion(3)),
		ext.Bindings(ext.BindingsVersion(0)),
		ext.TwoVarComprehensions(ext.TwoVarComprehensionsVersion(0)),
		ext.Regex(ext.RegexVersion(0)),
	)
}

func compile(env *cel.Env, source, place string, want *cel.Type) (*expression, error) {
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at %d:%d of the expression",
			first.Message, first.Location.Line(), first.Location.Column()+1)
	}
	if got := ast.OutputType(); !got.IsExactType(cel.DynType) && !want.IsAssignableType(got) {
		return nil, fmt.Errorf("the expression gives %s, not %s", got, want)
	}
	program, err := env.Program(ast, cel.CostTracking(joinCost{}), cel.CostLimit(costLimit))
	return &expression{program: program, place: place}, err
}

// joinCost makes the cost of + depend on the size of its result. By default CEL charges 1 for joining lists, or strings
// whose type is only known at run time. A rule could then double a value repeatedly at almost no cost.
type joinCost struct{}

func (joinCost) CallCost(function, _ string, _ []ref.Val, result ref.Val) *uint64 {
	sized, hasSize := result.(traits.Sizer)
	if _, isAccumulator := result.(traits.MutableLister); function != operators.Add || !hasSize || isAccumulator {
		return nil
	}
	size, _ := sized.Size().(types.Int)
	return new(1 + uint64(max(size, 0))/10)
}

// evaluate returns the expression's result. The value argument is available to it as the CEL variable "value".
func (e *expression) evaluate(r *run, value any) (any, error) {
	variables := map[string]any{
		"self":     r.Object,
		"spec":     orEmpty(r.Object["spec"]),
		"strategy": string(r.Strategy),
		"value":    value,
	}
	for _, item := range r.items {
		current, _ := lookup(r.Object, item.path)
		variables[item.name], variables[item.name+keySuffix] = orEmpty(current), item.path.last()
	}
	return e.evaluateWith(r, variables)
}

func (e *expression) evaluateWith(r *run, variables map[string]any) (any, error) {
	result, details, err := e.program.Eval(variables)
	if err == nil {
		err = r.spend(*details.ActualCost())
	}
	var value any
	if err == nil {
		value, err = r.native(result, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.place, err)
	}
	return value, nil
}

// holds evaluates the expression as a condition, and reports whether it is true.
func (e *expression) holds(r *run) (bool, error) {
	value, err := e.evaluate(r, nil)
	holds, isBool := value.(bool)
	if err == nil && !isBool {
		err = fmt.Errorf("%s: the condition is neither true nor false", e.place)
	}
	return holds, err
}

// native copies a CEL value into the types of unstructured data. Integers stay integers.
func (r *run) native(value ref.Val, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the result nests more than %d levels deep", maxDepth)
	}
	text, _ := value.(types.String)
	if err := r.spend(1 + uint64(len(text))/10); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case *types.Err:
		return nil, v
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.Double, types.String:
		return v.Value(), nil
	case types.Uint:
		if v <= math.MaxInt64 {
			return int64(v), nil
		}
	case traits.Mapper:
		return r.nativeMap(v, depth)
	case traits.Lister:
		list := []any{}
		for items := v.Iterator(); items.HasNext() == types.True; {
			item, err := r.native(items.Next(), depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	}
	return nil, fmt.Errorf("an instance cannot hold this %s", value.Type().TypeName())
}

func (r *run) nativeMap(value traits.Mapper, depth int) (any, error) {
	fields := map[string]any{}
	for keys := value.Iterator(); keys.HasNext() == types.True; {
		key, isString := keys.Next().(types.String)
		if !isString {
			return nil, errors.New("the keys of a map must be strings")
		}
		field, err := r.native(value.Get(key), depth+1)
		if err != nil {
			return nil, err
		}
		fields[string(key)] = field
	}
	return fields, nil
}

func orEmpty(value any) any {
	if value == nil {
		return map[string]any{}
	}
	return value
}
