package migration

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrNewKind is returned by [Rules.MigrateLive] for an instance that the rules convert to another group or kind.
var ErrNewKind = errors.New("a new group or kind is for files only, because two live objects could drive one workload")

// Conversion is a change of an instance's apiVersion or kind. An empty field stays as the instance has it.
type Conversion struct {
	Group, Version, Kind string
}

// Of returns what the conversion makes of an API version and kind.
func (c Conversion) Of(from schema.GroupVersionKind) schema.GroupVersionKind {
	return schema.GroupVersionKind{
		Group: cmp.Or(c.Group, from.Group), Version: cmp.Or(c.Version, from.Version), Kind: cmp.Or(c.Kind, from.Kind),
	}
}

// Convert changes the instance's apiVersion and kind. The step must list the conversion in [Step.Conversions].
func (d *Draft) Convert(c Conversion) {
	// A draft that a step's own test has built has no conversion yet.
	d.converted = c.Of(cmp.Or(d.converted, d.GroupVersionKind()))
	d.SetGroupVersionKind(d.converted)
}

// Conversions returns the conversions that the steps after version from, up to and including version to, may make. An
// empty from or to leaves that end of the range open.
func (r *Rules) Conversions(from, to string) []Conversion {
	var conversions []Conversion
	for _, step := range slices.SortedStableFunc(slices.Values(r.Steps), byVersion) {
		after := from == "" || compareVersions(step.Version, from) > 0
		if after && (to == "" || compareVersions(step.Version, to) <= 0) {
			conversions = append(conversions, step.Conversions...)
		}
	}
	return conversions
}

// NewKinds returns the other groups and kinds to which the steps up to and including version to may convert instances.
func (r *Rules) NewKinds(to string) []schema.GroupKind {
	kinds := []schema.GroupKind{r.Kind}
	for _, c := range r.Conversions("", to) {
		// A conversion may be conditional, so it can start from the result of any earlier one.
		for _, from := range kinds {
			if kind := c.Of(from.WithVersion("")).GroupKind(); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds[1:]
}

// MigrateLive is [Rules.Migrate] for an instance that will be written back to a cluster. The result keeps the API
// version at which o was read, because the CRD decides at which version it is stored. If the rules convert o to another
// group or kind, MigrateLive returns [ErrNewKind].
func (r *Rules) MigrateLive(o *unstructured.Unstructured, from, to string, strategy Strategy) (Result, error) {
	result, err := r.Migrate(o, from, to, strategy)
	if err != nil {
		return Result{}, err
	}
	if result.newKindSince != "" {
		return Result{}, fmt.Errorf("step %s converts it to %s: %w",
			result.newKindSince, result.Object.GroupVersionKind().GroupKind(), ErrNewKind)
	}
	result.Object.SetAPIVersion(o.GetAPIVersion())
	return result, nil
}

// Migrate is [Rules.Migrate] with the set's rules for the kind of o. If a step converts o to another kind that the set
// has rules for, the later steps of that kind run too.
func (s Set) Migrate(o *unstructured.Unstructured, from, to string, strategy Strategy) (Result, error) {
	rules := s.For(o.GroupVersionKind().GroupKind())
	if rules == nil {
		return Result{}, fmt.Errorf("there are no rules for %s", o.GroupVersionKind().GroupKind())
	}
	first, err := rules.Migrate(o, from, to, strategy)
	if err != nil || first.newKindSince == "" {
		return first, err
	}
	if next := s.For(first.Object.GroupVersionKind().GroupKind()); next == nil || next == rules {
		return first, nil
	}
	// Each conversion is at a later version than the one before, so this recursion ends.
	rest, err := s.Migrate(first.Object, first.newKindSince, to, strategy)
	if err != nil {
		return Result{}, err
	}
	rest.Steps, rest.Moved = slices.Concat(first.Steps, rest.Steps), slices.Concat(first.Moved, rest.Moved)
	rest.Warnings = slices.Concat(first.Warnings, rest.Warnings)
	return rest, nil
}

type convertRule struct {
	to Conversion
}

func (c convertRule) apply(r *run) error {
	r.Convert(c.to)
	return nil
}
