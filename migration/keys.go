package migration

import (
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// KeyPrefix starts every label and annotation that opgrade defines.
const KeyPrefix = "opgrade.dev/"

// WithoutOwnKeys returns a copy of an instance's labels or annotations without those that opgrade defines. An operator
// that copies them to a pod template must filter them, or each new [VersionAnnotation] restarts the pods.
func WithoutOwnKeys(metadata map[string]string) map[string]string {
	filtered := maps.Clone(metadata)
	maps.DeleteFunc(filtered, func(key, _ string) bool { return strings.HasPrefix(key, KeyPrefix) })
	return filtered
}

// SameContent reports whether two instances are equal apart from the annotations in which a migration records the
// version and the defaults.
func SameContent(a, b *unstructured.Unstructured) bool {
	content := func(o *unstructured.Unstructured) map[string]any {
		o = o.DeepCopy()
		// Setting the keys, instead of removing them, makes no annotations equal to only these.
		setMetadata(o, "annotations", VersionAnnotation, "")
		setMetadata(o, "annotations", DefaultsAnnotation, "")
		return o.Object
	}
	return reflect.DeepEqual(content(a), content(b))
}
