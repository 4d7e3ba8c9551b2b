package migration

import (
	"encoding/json"
	"fmt"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// DefaultsAnnotation records which values in the spec were set by the operator and not by the user. See [Default].
const DefaultsAnnotation = "opgrade.dev/defaults"

// Default is a value in the spec that the operator keeps up to date, such as spec.image.
//
// A migration fills in the field if it is unset. With the Override strategy, it always sets the field to the new
// version's value. With Merge, it does so only if the field still has the operator's earlier value. That is the value
// in [DefaultsAnnotation] or, without that annotation, the default for the instance's old version.
type Default struct {
	// Path names the field, as in spec.image.
	Path string
	// Value returns the default at a version, or nil if that version has none.
	Value func(version string) any
}

func (d Default) validate() error {
	path, err := literalPath(d.Path)
	switch {
	case err != nil:
		return fmt.Errorf("default: %w", err)
	case d.Value == nil:
		return fmt.Errorf("default %s has no Value function", d.Path)
	}
	return path.writable()
}

// at returns a valid default's path, and its value at a version.
func (d Default) at(version string) (fieldPath, any, error) {
	path, _ := literalPath(d.Path)
	value, err := asJSON(d.Value(version))
	if err != nil {
		return nil, nil, fmt.Errorf("default %s: %w", path, err)
	}
	return path, value, nil
}

// defaultsRecord is the content of DefaultsAnnotation.
type defaultsRecord struct {
	Format int            `json:"format"`
	Values map[string]any `json:"values"`
}

// applyDefaults updates the defaults in draft. It returns the values that the operator now manages, keyed by path.
func (r *Rules) applyDefaults(draft *Draft, from, to string) (map[string]any, error) {
	if len(r.Defaults) == 0 {
		return nil, nil
	}
	earlier, err := r.earlierDefaults(draft, from, to)
	if err != nil {
		return nil, err
	}
	managed := map[string]any{}
	for _, d := range r.Defaults {
		path, value, err := d.at(to)
		if err != nil {
			return nil, err
		}
		current, _ := lookup(draft.Object, path)
		ours := current == nil || current == "" || reflect.DeepEqual(current, earlier[path.String()])
		if value == nil || !ours && draft.Strategy == Merge {
			continue
		}
		if err := store(draft.Object, path, value); err != nil {
			return nil, err
		}
		managed[path.String()] = value
	}
	record, _ := json.Marshal(defaultsRecord{Format: 1, Values: managed}) // The values came from JSON.
	setMetadata(draft.Unstructured, "annotations", DefaultsAnnotation, string(record))
	return managed, nil
}

// earlierDefaults returns the default values that the operator set before this migration, keyed by path.
func (r *Rules) earlierDefaults(draft *Draft, from, to string) (map[string]any, error) {
	record := defaultsRecord{Values: map[string]any{}}
	if text := textAt(draft.Unstructured, "metadata", "annotations", DefaultsAnnotation); text != "" {
		if err := utiljson.Unmarshal([]byte(text), &record); err != nil || record.Format != 1 {
			return nil, fmt.Errorf("the annotation %s is damaged or from a later opgrade; remove it",
				DefaultsAnnotation)
		}
		return record.Values, nil
	}
	if compareVersions(from, to) == 0 {
		return nil, nil // The user chose every value in a new instance, even one that equals the default.
	}
	for _, d := range r.Defaults {
		path, value, err := d.at(from)
		if err != nil {
			return nil, err
		}
		record.Values[path.String()] = value
	}
	return record.Values, nil
}

// warnOfPinnedImages warns about each image that the user has set, since an old image may not understand the new spec.
func (r *Rules) warnOfPinnedImages(draft *Draft, managed map[string]any, to string) {
	images := r.Images
	if images == nil {
		images = []string{"spec.image"}
	}
	for _, text := range images {
		path, _ := literalPath(text)
		value, _ := lookup(draft.Object, path)
		if image, _ := value.(string); image != "" && managed[path.String()] == nil {
			draft.Warnf("%s is pinned to %q, which may not understand a spec for %s; update or remove it",
				path, image, to)
		}
	}
}
