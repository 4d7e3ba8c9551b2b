package instance_test

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/migration"
)

// Gadget is the test operator's type. Its CRD also has spec.extra.
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              GadgetSpec      `json:"spec,omitzero"`
	Status            instance.Status `json:"status,omitzero"`
}

type GadgetSpec struct {
	instance.Spec `json:",inline"`
	Colour        string `json:"colour,omitempty"`
	Color         string `json:"color,omitempty"`
	Port          string `json:"port,omitempty"`
	Image         string `json:"image,omitempty"`
}

func (g *Gadget) DeepCopyObject() runtime.Object {
	out := *g
	g.DeepCopyInto(&out.ObjectMeta)
	g.Status.DeepCopyInto(&out.Status)
	return &out
}

// gadgetRules has two steps. The first is not idempotent, so a port shows how often it has run.
func gadgetRules() *migration.Rules {
	return &migration.Rules{
		Steps: []migration.Step{
			{Version: "2.0.0", Name: "put a colon before the port", Run: func(d *migration.Draft) error {
				switch port := text(d.Unstructured, "spec", "port"); port {
				case "":
					return nil
				case "bad":
					return errors.New("the port is not a number")
				default:
					return unstructured.SetNestedField(d.Object, ":"+port, "spec", "port")
				}
			}},
			{Version: "3.0.0", Name: "rename colour", Run: func(d *migration.Draft) error {
				if _, found, _ := unstructured.NestedFieldNoCopy(d.Object, "spec", "extra", "httpd"); found {
					_ = unstructured.SetNestedField(d.Object, map[string]any{"apache": nil}, "spec", "extra")
				}
				colour := text(d.Unstructured, "spec", "colour")
				if colour == "" {
					return nil
				}
				unstructured.RemoveNestedField(d.Object, "spec", "colour")
				return unstructured.SetNestedField(d.Object, colour, "spec", "color")
			}},
		},
		Defaults: []migration.Default{{Path: "spec.image", Value: func(version string) any { return "gadget:" + version }}},
	}
}

func text(o *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}
