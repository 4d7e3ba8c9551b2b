package migration

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These annotations replace spec.managementState and spec.upgradeStrategy if a CRD lacks the field, or the field's enum
// lacks a value. An annotation takes precedence over its field, which may merely hold the CRD's default. The exception
// is a field set to "unmanaged" or "None", which always applies.
const (
	StateAnnotation    = "opgrade.dev/management-state"
	StrategyAnnotation = "opgrade.dev/upgrade-strategy"
)

// State is an instance's management state, which says whether the operator reconciles it.
type State string

// The management states.
const (
	// Managed instances are reconciled. This is the default.
	Managed State = "managed"
	// Unmanaged instances are neither reconciled nor migrated.
	Unmanaged State = "unmanaged"
)

// Strategy says how an instance is migrated.
type Strategy string

// The upgrade strategies.
const (
	// Merge migrates an instance and keeps what its user set. It is the default, also spelled "automatic".
	Merge Strategy = "Merge"
	// Override migrates an instance, and replaces the user's values with the operator's where they conflict.
	Override Strategy = "Override"
	// None keeps an instance at its own version.
	None Strategy = "None"
)

func stateOf(o *unstructured.Unstructured) (State, error) {
	spellings := map[string]State{"": Managed, "managed": Managed, "unmanaged": Unmanaged}
	return setting(o, "managementState", StateAnnotation, spellings, Unmanaged, "managed or unmanaged")
}

func strategyOf(o *unstructured.Unstructured) (Strategy, error) {
	spellings := map[string]Strategy{"": Merge, "merge": Merge, "automatic": Merge, "override": Override, "none": None}
	return setting(o, "upgradeStrategy", StrategyAnnotation, spellings, None, "Merge, Override or None")
}

// setting reads a setting from its annotation or from its spec field. The annotation takes precedence, unless the field
// has the value optOut.
func setting[T ~string](
	o *unstructured.Unstructured, field, annotation string, spellings map[string]T, optOut T, choices string,
) (T, error) {
	where, written := "spec."+field, textAt(o, "spec", field)
	annotated := textAt(o, "metadata", "annotations", annotation)
	if annotated != "" && spellings[strings.ToLower(written)] != optOut {
		where, written = "the annotation "+annotation, annotated
	}
	value, known := spellings[strings.ToLower(written)]
	if !known {
		return "", fmt.Errorf("%s is %q; set it to %s", where, written, choices)
	}
	return value, nil
}

// textAt returns the trimmed string at path. It treats other types as unset, because a CRD may have a field with the
// same name and a different meaning.
func textAt(o *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return strings.TrimSpace(text)
}
