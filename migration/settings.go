package migration

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The annotations that stand in for spec.managementState and spec.upgradeStrategy where a CRD lacks
// the field, or its enum lacks a value. An annotation wins over its field, which may only hold the
// CRD's default, but it never lifts a field's "unmanaged" or "None".
const (
	StateAnnotation    = "opgrade.dev/management-state"
	StrategyAnnotation = "opgrade.dev/upgrade-strategy"
)

// State says whether an operator looks after an instance at all.
type State string

// The management states.
const (
	// Managed instances are reconciled. An instance that names no state is managed.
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
	// Override migrates an instance, and the operator's values win.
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

// setting reads a field of the spec, or the annotation that stands in for it. A field that says hold wins.
func setting[T ~string](o *unstructured.Unstructured, field, annotation string, spellings map[string]T, hold T, choices string) (T, error) {
	where, written := "spec."+field, textAt(o, "spec", field)
	if standIn := textAt(o, "metadata", "annotations", annotation); standIn != "" && spellings[strings.ToLower(written)] != hold {
		where, written = "the annotation "+annotation, standIn
	}
	value, known := spellings[strings.ToLower(written)]
	if !known {
		return "", fmt.Errorf("%s is %q; set it to %s", where, written, choices)
	}
	return value, nil
}

// textAt takes anything but a string for unset: a CRD may have a field of the same name and another meaning.
func textAt(o *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return strings.TrimSpace(text)
}
