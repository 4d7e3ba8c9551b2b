package migration

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// OwnerLabel is the label that names the only operator that may change an instance, as <namespace>.<operator name>.
const OwnerLabel = "opgrade.dev/owner"

const managedByLabel = "app.kubernetes.io/managed-by"

var (
	notInLabels = regexp.MustCompile(`[^A-Za-z0-9._-]`)
	// toolWithVersion matches values such as kustomize-v5.4.1, which kustomize writes to the managed-by label.
	toolWithVersion = regexp.MustCompile(`^([^.]*-)?v?\d+\.\d+([.-]|$)`)
)

// OwnerValue converts an operator's identity to a label value. An identity that is not a valid label value, for example
// because it exceeds 63 characters, is shortened and gets a hash of the full identity as a suffix.
func OwnerValue(identity string) string {
	if len(validation.IsValidLabelValue(identity)) == 0 {
		return identity
	}
	sum := sha256.Sum256([]byte(identity))
	suffix := fmt.Sprintf("-%x", sum[:5])
	readable := notInLabels.ReplaceAllString(identity, "-")
	readable = readable[:min(len(readable), validation.LabelValueMaxLength-len(suffix))]
	return strings.TrimLeft(readable+suffix, "._-")
}

// OwnerOf returns the owner recorded in the given label of o, or "" if there is none. label defaults to [OwnerLabel].
// If o lacks the label, an app.kubernetes.io/managed-by label of the form <namespace>.<name> is used instead.
func OwnerOf(o *unstructured.Unstructured, label string) string {
	if owner := textAt(o, "metadata", "labels", cmp.Or(label, OwnerLabel)); owner != "" {
		return owner
	}
	if manager := textAt(o, "metadata", "labels", managedByLabel); isIdentity(manager) {
		return manager
	}
	return ""
}

// SetOwner records identity as the owner of o, changing o in place. label defaults to [OwnerLabel]. The owner is also
// written to app.kubernetes.io/managed-by, unless another tool such as Helm has set that label.
func SetOwner(o *unstructured.Unstructured, label, identity string) {
	if manager := textAt(o, "metadata", "labels", managedByLabel); manager == "" || manager == OwnerOf(o, label) {
		setMetadata(o, "labels", managedByLabel, OwnerValue(identity))
	}
	setMetadata(o, "labels", cmp.Or(label, OwnerLabel), OwnerValue(identity))
}

func isIdentity(value string) bool {
	namespace, name, _ := strings.Cut(value, ".")
	return name != "" && len(validation.IsDNS1123Label(namespace)) == 0 && !toolWithVersion.MatchString(value)
}

// setMetadata sets one label or annotation. SetLabels would drop all the others if one were not a string.
func setMetadata(o *unstructured.Unstructured, section, key, value string) {
	holder := o.Object
	for _, name := range []string{"metadata", section} {
		child, ok := holder[name].(map[string]any)
		if !ok {
			child = map[string]any{}
			holder[name] = child
		}
		holder = child
	}
	holder[key] = value
}
