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

// OwnerLabel names the only operator that may touch an instance, as <namespace>.<operator name>.
const OwnerLabel = "opgrade.dev/owner"

const managedByLabel = "app.kubernetes.io/managed-by"

var (
	notInLabels = regexp.MustCompile(`[^A-Za-z0-9._-]`)
	// toolWithVersion fits kustomize-v5.4.1, which kustomize writes into managed-by.
	toolWithVersion = regexp.MustCompile(`^([^.]*-)?v?\d+\.\d+([.-]|$)`)
)

// OwnerValue returns an operator's identity as it appears in a label. An identity that no label can
// hold, such as one past 63 characters, is cut and ends in a hash of the whole.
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

// OwnerOf returns the owner that label names, or "" if o has none. An empty label means [OwnerLabel].
// Where the label is absent, an app.kubernetes.io/managed-by of the form <namespace>.<name> counts.
func OwnerOf(o *unstructured.Unstructured, label string) string {
	if owner := textAt(o, "metadata", "labels", cmp.Or(label, OwnerLabel)); owner != "" {
		return owner
	}
	if manager := textAt(o, "metadata", "labels", managedByLabel); isIdentity(manager) {
		return manager
	}
	return ""
}

// SetOwner makes identity the owner of o, in place. An empty label means [OwnerLabel].
// The owner is mirrored to app.kubernetes.io/managed-by unless another tool, such as Helm, has set that.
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
