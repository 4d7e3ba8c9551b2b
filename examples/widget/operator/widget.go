package operator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/instance"
)

// Widget is a set of pods that serve one color.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   WidgetSpec   `json:"spec,omitzero"`
	Status WidgetStatus `json:"status,omitzero"`
}

// WidgetSpec has only the current version's fields. The old field spec.colour appears only in the migration rules.
type WidgetSpec struct {
	instance.Spec `json:",inline"` // managementState and upgradeStrategy

	Color   string `json:"color,omitempty"`
	Caption string `json:"caption,omitempty"`
	Size    int32  `json:"size,omitempty"`
	Image   string `json:"image,omitempty"`
}

// WidgetStatus is a Widget's status. An operator adds its own status fields here.
type WidgetStatus struct {
	instance.Status `json:",inline"` // version and conditions
}

// DeepCopyObject implements [runtime.Object]. A larger operator would generate it with controller-gen.
func (w *Widget) DeepCopyObject() runtime.Object {
	out := *w
	w.DeepCopyInto(&out.ObjectMeta) // ObjectMeta's own method.
	w.Status.DeepCopyInto(&out.Status.Status)
	return &out
}

func addToScheme(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.opgrade.dev", Version: "v1"}
	scheme.AddKnownTypes(version, &Widget{})
	metav1.AddToGroupVersion(scheme, version)
}
