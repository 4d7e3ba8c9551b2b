package crd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
)

// validators repeats the steps of the API server's validation strategy for custom resources. The strategy itself cannot
// be used outside a server.
type validators struct {
	schema  *structural.Structural
	openAPI validation.SchemaValidator
	// rules evaluates the schema's CEL rules. It is nil if there are none.
	rules *cel.Validator
	// transitions is true if a CEL rule uses oldSelf. Such a rule can reject an update to an instance that would be
	// valid to create.
	transitions bool
	// err is set if the schema could not be compiled, in which case nothing can be validated.
	err error
}

func compile(props *apiextensions.JSONSchemaProps, s *structural.Structural) *validators {
	v := &validators{schema: s.DeepCopy()}
	visitor := structural.Visitor{Structural: func(node *structural.Structural) bool {
		node.XValidations = slices.Clone(node.XValidations)
		for i, rule := range node.XValidations {
			node.XValidations[i].MessageExpression = "" // The message could quote a secret value.
			v.transitions = v.transitions || strings.Contains(rule.Rule, "oldSelf")
		}
		return len(node.XValidations) > 0
	}}
	visitor.Visit(v.schema)
	v.openAPI, _, v.err = validation.NewSchemaValidator(props)
	v.rules = cel.NewValidator(v.schema, true, celconfig.PerCallLimit)
	return v
}

// Validate returns the problems for which the server would reject creating the instance or writing it back unchanged.
// The latter have AnyWrite or StatusWrite set. stored is the instance as the server reads it from storage: pruned, and
// with only the defaults of the version that it is stored in.
func (v *Version) Validate(ctx context.Context, stored map[string]any) []Problem {
	instance := v.Defaulted(stored)
	compiled := v.validators()
	if compiled.err != nil {
		return []Problem{{Reason: "cannot be validated: " + compiled.err.Error(), AnyWrite: true}}
	}
	problems := v.explain(compiled.create(ctx, instance), instance)
	if len(problems) == 0 && !compiled.transitions {
		return nil
	}
	index := map[string]int{}
	for i, problem := range problems {
		index[problem.String()] = i
	}
	entry := func(problem Problem) *Problem {
		if _, known := index[problem.String()]; !known {
			index[problem.String()], problems = len(problems), append(problems, problem)
		}
		return &problems[index[problem.String()]]
	}
	for _, refusal := range v.explain(compiled.update(ctx, instance, stored, v.server.Ratchets()), instance) {
		entry(refusal).AnyWrite = true
	}
	if v.hasStatus && v.server.Ratchets() && !v.server.RatchetsStatus() {
		for _, refusal := range v.explain(compiled.updateStatus(ctx, instance, stored), instance) {
			problem := entry(refusal)
			problem.StatusWrite = !problem.AnyWrite
		}
	}
	return problems
}

// ValidateOpenAPI validates the instance against the OpenAPI schema only, without defaults or CEL rules.
func (v *Version) ValidateOpenAPI(instance map[string]any) []Problem {
	compiled := v.validators()
	if compiled.err != nil {
		return []Problem{{Reason: "cannot be validated: " + compiled.err.Error()}}
	}
	return v.explain(validation.ValidateCustomResource(nil, instance, compiled.openAPI), instance)
}

// Transition returns the problems for which the server would reject an update of an instance from the content `from` to
// the content `to`. It returns nil unless the schema has a transition rule, which is a CEL rule that uses oldSelf.
func (v *Version) Transition(ctx context.Context, from, to map[string]any) []Problem {
	compiled := v.validators()
	if compiled.err != nil || !compiled.transitions {
		return nil
	}
	to = v.Defaulted(to)
	return v.explain(compiled.update(ctx, to, from, v.server.Ratchets()), to)
}

func (v *validators) create(ctx context.Context, instance map[string]any) field.ErrorList {
	errs := validation.ValidateCustomResource(nil, instance, v.openAPI)
	errs = append(errs, objectmeta.Validate(ctx, nil, instance, v.schema, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, v.schema, instance)...)
	stopsOutsideStatus := func(err *field.Error) bool { return stopsRules(err) && !Within(err.Field, "status") }
	if v.rules == nil || slices.ContainsFunc(errs, stopsOutsideStatus) {
		return errs
	}
	// A create ignores the status, so an invalid status does not stop the CEL rules from running.
	if slices.ContainsFunc(errs, stopsRules) {
		instance = maps.Clone(instance)
		delete(instance, "status")
	}
	broken, _ := v.rules.Validate(ctx, nil, v.schema, instance, nil, celconfig.RuntimeCELCostBudget)
	return append(errs, broken...)
}

// update validates an update from stored to instance that also changes the metadata. With ratcheting, the server
// ignores most errors in unchanged values. List duplicates are not checked, because every server accepts those that a
// list already had.
func (v *validators) update(ctx context.Context, instance, stored map[string]any, ratchets bool) field.ErrorList {
	touched := maps.Clone(instance)
	metadata := map[string]any{}
	if old, ok := instance["metadata"].(map[string]any); ok {
		maps.Copy(metadata, old)
	}
	metadata["annotations"] = map[string]any{"opgrade.dev/touched": ""}
	touched["metadata"] = metadata

	var (
		forSchema []validation.ValidationOption
		forRules  []cel.Option
	)
	if ratchets {
		unchanged := common.NewCorrelatedObject(touched, stored, &model.Structural{Structural: v.schema})
		forSchema = append(forSchema, validation.WithRatcheting(unchanged))
		forRules = append(forRules, cel.WithRatcheting(unchanged))
	}
	errs := validation.ValidateCustomResourceUpdate(nil, touched, stored, v.openAPI, forSchema...)
	errs = append(errs, objectmeta.Validate(ctx, nil, touched, v.schema, false)...)
	if v.rules == nil || slices.ContainsFunc(errs, stopsRules) {
		return errs
	}
	broken, _ := v.rules.Validate(ctx, nil, v.schema, touched, stored, celconfig.RuntimeCELCostBudget, forRules...)
	return append(errs, broken...)
}

// updateStatus validates a write to a status subresource that does not ratchet. The server applies the OpenAPI schema
// to the status alone, but the CEL rules to the whole instance.
func (v *validators) updateStatus(ctx context.Context, instance, stored map[string]any) field.ErrorList {
	errs := slices.DeleteFunc(validation.ValidateCustomResource(nil, instance, v.openAPI), func(err *field.Error) bool {
		path, _ := describe(err)
		return !Within(path, "status")
	})
	if v.rules == nil || slices.ContainsFunc(errs, stopsRules) {
		return errs
	}
	broken, _ := v.rules.Validate(ctx, nil, v.schema, instance, stored, celconfig.RuntimeCELCostBudget)
	return append(errs, broken...)
}

// stopsRules reports whether err is of a type that makes the server skip the CEL rules.
func stopsRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong,
		field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
