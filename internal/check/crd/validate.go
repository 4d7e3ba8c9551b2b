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

// validators follow the server's strategy for custom resources, which is not usable without a server.
type validators struct {
	schema  *structural.Structural
	openAPI validation.SchemaValidator
	// rules is nil if the schema has none.
	rules *cel.Validator
	// transitions reports a rule about oldSelf, which can refuse an update of what a create accepts.
	transitions bool
	// err says why nothing can be validated.
	err error
}

func compile(props *apiextensions.JSONSchemaProps, s *structural.Structural) *validators {
	v := &validators{schema: s.DeepCopy()}
	visitor := structural.Visitor{Structural: func(node *structural.Structural) bool {
		node.XValidations = slices.Clone(node.XValidations)
		for i, rule := range node.XValidations {
			node.XValidations[i].MessageExpression = "" // It could quote a secret.
			v.transitions = v.transitions || strings.Contains(rule.Rule, "oldSelf")
		}
		return len(node.XValidations) > 0
	}}
	visitor.Visit(v.schema)
	v.openAPI, _, v.err = validation.NewSchemaValidator(props)
	v.rules = cel.NewValidator(v.schema, true, celconfig.PerCallLimit)
	return v
}

// Validate returns why the server would refuse to create the instance, and then why it would refuse to
// write it back unchanged. stored is the instance as the server reads it from storage: pruned, but with
// only the defaults of the version that it is stored in.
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
	for _, unforgiven := range v.explain(compiled.update(ctx, instance, stored), instance) {
		unforgiven.AnyWrite = true
		problems = append(problems, unforgiven)
	}
	return problems
}

// Transition returns why a rule about oldSelf would refuse the write that turns one stored form into another.
func (v *Version) Transition(ctx context.Context, from, to map[string]any) []Problem {
	compiled := v.validators()
	if compiled.err != nil || !compiled.transitions {
		return nil
	}
	to = v.Defaulted(to)
	return v.explain(compiled.update(ctx, to, from), to)
}

func (v *validators) create(ctx context.Context, instance map[string]any) field.ErrorList {
	errs := validation.ValidateCustomResource(nil, instance, v.openAPI)
	errs = append(errs, objectmeta.Validate(ctx, nil, instance, v.schema, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, v.schema, instance)...)
	if v.rules == nil || slices.ContainsFunc(errs, func(err *field.Error) bool { return stopsRules(err) && !Within(err.Field, "status") }) {
		return errs
	}
	if slices.ContainsFunc(errs, stopsRules) { // A create sends no status, so a bad one does not spare it the rules.
		instance = maps.Clone(instance)
		delete(instance, "status")
	}
	broken, _ := v.rules.Validate(ctx, nil, v.schema, instance, nil, celconfig.RuntimeCELCostBudget)
	return append(errs, broken...)
}

// update validates a write of instance, with new metadata, over stored. The server forgives most errors in unchanged values.
func (v *validators) update(ctx context.Context, instance, stored map[string]any) field.ErrorList {
	touched := maps.Clone(instance)
	metadata := map[string]any{}
	if old, ok := instance["metadata"].(map[string]any); ok {
		maps.Copy(metadata, old)
	}
	metadata["annotations"] = map[string]any{"opgrade.dev/touched": ""}
	touched["metadata"] = metadata

	unchanged := common.NewCorrelatedObject(touched, stored, &model.Structural{Structural: v.schema})
	errs := validation.ValidateCustomResourceUpdate(nil, touched, stored, v.openAPI, validation.WithRatcheting(unchanged))
	errs = append(errs, objectmeta.Validate(ctx, nil, touched, v.schema, false)...)
	if v.rules == nil || slices.ContainsFunc(errs, stopsRules) {
		return errs
	}
	broken, _ := v.rules.Validate(ctx, nil, v.schema, touched, stored, celconfig.RuntimeCELCostBudget, cel.WithRatcheting(unchanged))
	return append(errs, broken...)
}

// stopsRules reports an error after which the server evaluates no CEL rule.
func stopsRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
