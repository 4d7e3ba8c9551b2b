package instance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/migration"
)

const widgetRules = `
format: 1
group: example.com
kind: Widget
steps:
  - version: 2.0.0
    do:
      - move: spec.colour
        to: spec.color
`

type widgetReconciler struct{}

func (widgetReconciler) Reconcile(ctx context.Context, widget *unstructured.Unstructured) (ctrl.Result, error) {
	ctrl.LoggerFrom(ctx).Info("Rendering", "spec", widget.Object["spec"], "version", instance.Version(ctx))
	return ctrl.Result{}, nil
}

// A whole operator, on unstructured objects. For a typed one, pass &Widget{} as the kind.
func ExampleWrap() {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		log.Fatal(err)
	}
	rules, err := migration.Parse("rules.yaml", []byte(widgetRules))
	if err != nil {
		log.Fatal(err)
	}
	kind := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
	widgets, err := instance.Wrap(mgr, kind, widgetReconciler{}, instance.Options{Version: "2.0.0", Rules: rules})
	if err != nil {
		log.Fatal(err)
	}
	if err := widgets.Complete(ctrl.NewControllerManagedBy(mgr).Owns(&appsv1.Deployment{})); err != nil {
		log.Fatal(err)
	}
	log.Fatal(mgr.Start(ctrl.SetupSignalHandler()))
}

func ExampleSpec() {
	type WidgetSpec struct {
		instance.Spec `json:",inline"`
		Color         string `json:"color,omitempty"`
	}
	spec := WidgetSpec{Color: "red"}
	spec.UpgradeStrategy = migration.None

	encoded, err := json.Marshal(spec)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(encoded))
	// Output: {"upgradeStrategy":"None","color":"red"}
}
