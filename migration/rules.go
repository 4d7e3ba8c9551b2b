package migration

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Rules defines how to migrate one kind of instance. The zero value has no steps and only updates the recorded version.
// Rules are safe for concurrent use as long as they are not modified.
type Rules struct {
	// Kind is the kind that the rules apply to. If it is empty, they apply to every kind.
	Kind schema.GroupKind
	// Steps run in the order of their versions, and those of one version in the order given.
	Steps []Step
	// Defaults are the values that the operator keeps up to date. They are applied after the steps.
	Defaults []Default
	// Images lists the paths at which a user can set the image that reads the spec. A migration warns if the user has
	// set one. If Images is nil, spec.image is used.
	Images []string
}

// Step is the change that one version makes to an instance.
type Step struct {
	// Version is the first version that needs the change.
	Version string
	// Name says what the step does, in a few words.
	Name string
	// Run makes the change. It must depend only on the draft and have no side effects, because it also runs for
	// previews.
	Run func(*Draft) error
	// Conversions lists what Run may pass to [Draft.Convert], so that a command can tell before any step has run.
	Conversions []Conversion
}

// String gives the step's version and name.
func (s Step) String() string {
	if s.Name == "" {
		return s.Version
	}
	return s.Version + " (" + s.Name + ")"
}

// Draft is the copy of an instance that a step works on.
type Draft struct {
	// Unstructured is the copy, which the step changes in place. The step must not change its namespace, name,
	// owner or status. It may change the API version and kind only through [Draft.Convert].
	*unstructured.Unstructured
	// Strategy is Merge or Override.
	Strategy Strategy

	warnings []string
	moved    []Move
	// converted is the API version and kind that the instance must have after the conversions so far.
	converted schema.GroupVersionKind
}

// Warnf records a warning for the user, for example about something that the step could not fix.
func (d *Draft) Warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.warnings, warning) {
		d.warnings = append(d.warnings, warning)
	}
}

// Validate returns an error for every invalid step, default and image path. [Rules.Migrate] also calls it.
func (r *Rules) Validate() error {
	var problems []error
	for i, step := range r.Steps {
		if _, err := parseVersion(step.Version); err != nil {
			problems = append(problems, fmt.Errorf("step %d: %w", i+1, err))
		}
		if step.Run == nil {
			problems = append(problems, fmt.Errorf("step %s has no Run function", step))
		}
	}
	for _, d := range r.Defaults {
		problems = append(problems, d.validate())
	}
	for _, image := range r.Images {
		_, err := literalPath(image)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// between returns the steps in (from, to], in order.
func (r *Rules) between(from, to string) ([]Step, error) {
	low, fromErr := parseVersion(from)
	high, toErr := parseVersion(to)
	if err := cmp.Or(fromErr, toErr, r.Validate()); err != nil {
		return nil, err
	}
	if low.GT(high) {
		return nil, fmt.Errorf("cannot migrate back from %s to %s", from, to)
	}
	var steps []Step
	for _, step := range r.Steps {
		if version, _ := parseVersion(step.Version); version.GT(low) && version.LTE(high) {
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, byVersion)
	return steps, nil
}

func byVersion(a, b Step) int { return compareVersions(a.Version, b.Version) }

// Set holds the rules for several kinds, as a rule file does.
type Set []*Rules

// For returns the first rules in the set that apply to a kind, or nil.
func (s Set) For(kind schema.GroupKind) *Rules {
	for _, r := range s {
		if r.takes(kind) {
			return r
		}
	}
	return nil
}

// LastVersion returns the highest version that the set has a step for, or "" if it has no steps.
func (s Set) LastVersion() string {
	var steps []Step
	for _, r := range s {
		steps = append(steps, r.Steps...)
	}
	if steps == nil {
		return ""
	}
	return slices.MaxFunc(steps, byVersion).Version
}

func (r *Rules) takes(kind schema.GroupKind) bool { return r.Kind.Empty() || r.Kind == kind }
