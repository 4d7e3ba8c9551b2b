package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selector is a label selector that can be compared with another. The empty Selector matches everything.
type Selector []metav1.LabelSelectorRequirement

// NewSelector converts a selector of a webhook or an admission policy, where nil matches everything.
func NewSelector(selector *metav1.LabelSelector) Selector {
	if selector == nil {
		return nil
	}
	s := slices.Clone(selector.MatchExpressions)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		s = append(s, metav1.LabelSelectorRequirement{
			Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]},
		})
	}
	return s
}

// Matches reports whether the selector selects an object with these labels.
func (s Selector) Matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(r metav1.LabelSelectorRequirement) bool {
		value, present := labels[r.Key]
		return !s.allows(r.Key, value, present)
	})
}

// Includes reports whether s selects everything that other selects. Each requirement is about one key, so it is enough
// to try, for each key, the values that either selector names, one value that neither names, and no value.
func (s Selector) Includes(other Selector) bool {
	values := []string{"not a label value"}
	for _, r := range slices.Concat(s, other) {
		values = append(values, r.Values...)
	}
	for _, r := range s {
		mayBeAbsent := r.Key != corev1.LabelMetadataName // The server puts this label on every namespace.
		if mayBeAbsent && other.allows(r.Key, "", false) && !s.allows(r.Key, "", false) {
			return false
		}
		for _, value := range values {
			if other.allows(r.Key, value, true) && !s.allows(r.Key, value, true) {
				return false
			}
		}
	}
	return true
}

// allows reports whether one label, or its absence, meets the selector's requirements for that key.
func (s Selector) allows(key, value string, present bool) bool {
	return !slices.ContainsFunc(s, func(r metav1.LabelSelectorRequirement) bool {
		listed := present && slices.Contains(r.Values, value)
		met := r.Operator == metav1.LabelSelectorOpIn && listed ||
			r.Operator == metav1.LabelSelectorOpNotIn && !listed ||
			r.Operator == metav1.LabelSelectorOpExists && present ||
			r.Operator == metav1.LabelSelectorOpDoesNotExist && !present
		return r.Key == key && !met
	})
}
