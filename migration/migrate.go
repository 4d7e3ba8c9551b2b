package migration

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Result is a migrated instance, and a record of what the migration did.
type Result struct {
	// Object is the migrated copy, with [VersionAnnotation] set. Its status is unchanged.
	Object *unstructured.Unstructured
	// Steps are the steps that ran, whether or not they found anything to change.
	Steps []Step
	// Moved lists the fields that move rules moved, in order. Callers can use it to transfer field ownership to the new
	// paths.
	Moved []Move
	// Warnings are messages to show to the instance's user.
	Warnings []string

	// newKindSince is the version of the last step that changed the instance's group or kind, if one did.
	newKindSince string
}

// Move records that a field was moved. Each element of a path is a map key, or a list index in decimal.
type Move struct {
	From, To []string
}

// Migrate runs the steps after version from, up to and including version to, and then applies the defaults. It works on
// a copy and never changes o. Call [Decide] first to find out whether o may be migrated.
//
// If from equals to, as for a new instance, Migrate only fills in the defaults and records the version.
func (r *Rules) Migrate(o *unstructured.Unstructured, from, to string, strategy Strategy) (Result, error) {
	if strategy != Merge && strategy != Override {
		return Result{}, fmt.Errorf("cannot migrate with the upgrade strategy %q; use Merge or Override", strategy)
	}
	if kind := o.GroupVersionKind().GroupKind(); !r.takes(kind) {
		return Result{}, fmt.Errorf("the rules are for %s, not %s", r.Kind, kind)
	}
	steps, err := r.between(from, to)
	if err != nil {
		return Result{}, err
	}
	if tooDeep(o.Object, maxDepth) {
		return Result{}, fmt.Errorf("the instance nests more than %d levels deep", maxDepth)
	}
	draft := &Draft{Unstructured: o.DeepCopy(), Strategy: strategy, converted: o.GroupVersionKind()}
	result := Result{Object: draft.Unstructured, Steps: steps}
	for _, step := range steps {
		kind := draft.converted.GroupKind()
		if err := draft.run(step); err != nil {
			return Result{}, fmt.Errorf("step %s: %w", step, err)
		}
		if draft.converted.GroupKind() != kind {
			result.newKindSince = step.Version
		}
	}
	managed, err := r.applyDefaults(draft, from, to)
	if err != nil {
		return Result{}, err
	}
	if compareVersions(from, to) < 0 {
		r.warnOfPinnedImages(draft, managed, to)
	}
	setMetadata(draft.Unstructured, "annotations", VersionAnnotation, to)
	result.Moved, result.Warnings = draft.moved, draft.warnings
	return result, nil
}

// run runs one step. It turns a panic into an error, so that one unusual instance does not stop the migration of the
// others.
func (d *Draft) run(step Step) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	identity := d.identity()
	if err := step.Run(d); err != nil {
		return err
	}
	if d.identity() != identity || d.GroupVersionKind() != d.converted {
		return errors.New("it changed the instance's API version, kind, namespace, name or owner")
	}
	d.Object, err = asJSON(d.Object)
	return err
}

func (d *Draft) identity() [3]string {
	return [3]string{d.GetNamespace(), d.GetName(), textAt(d.Unstructured, "metadata", "labels", OwnerLabel)}
}

func (d *Draft) has(path fieldPath) bool {
	_, found := lookup(d.Object, path)
	return found
}

// asJSON returns a copy of value that uses only the types of unstructured objects. This lets Go steps store values such
// as an int or a []string.
func asJSON[T any](value T) (T, error) {
	var decoded T
	encoded, err := json.Marshal(value)
	if err != nil {
		return decoded, err
	}
	if len(encoded) > maxSize {
		return decoded, fmt.Errorf("the result is larger than %d MiB", maxSize>>20)
	}
	err = utiljson.Unmarshal(encoded, &decoded)
	return decoded, err
}
