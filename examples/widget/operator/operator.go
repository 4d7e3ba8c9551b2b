// Package operator is the Widget operator, a small but real example of using package instance. Start with Setup.
package operator

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/migration"
)

// Version is the operator's own version.
const Version = "2.0.1"

// Setup adds the Widget controller to a manager. If identity is empty, it is taken from the environment.
func Setup(mgr ctrl.Manager, identity string) error {
	addToScheme(mgr.GetScheme())
	rules, err := migration.Parse("rules.yaml", releases.Rules())
	if err != nil {
		return err
	}
	widgets, err := instance.Wrap(mgr, &Widget{}, reconciler{mgr.GetClient()}, instance.Options{
		Version:  Version,
		Rules:    rules,
		Identity: identity,
	})
	if err != nil {
		return err
	}
	return widgets.Complete(ctrl.NewControllerManagedBy(mgr).Owns(&appsv1.Deployment{}))
}

type reconciler struct{ client client.Client }

// Reconcile does not have to handle ownership, versions or old fields. The wrapper calls it only for Widgets that
// belong to this operator, are managed and migrated, and have their default image filled in.
func (r reconciler) Reconcile(ctx context.Context, w *Widget) (ctrl.Result, error) {
	if w.DeletionTimestamp != nil {
		return ctrl.Result{}, nil // The garbage collector deletes the Deployment.
	}
	if err := r.client.Apply(ctx, deployment(w), client.FieldOwner("widget-operator"), client.ForceOwnership); err != nil {
		return ctrl.Result{}, fmt.Errorf("apply the Deployment: %w", err)
	}
	return ctrl.Result{}, nil
}

func deployment(w *Widget) *appsv1ac.DeploymentApplyConfiguration {
	labels := map[string]string{"example.opgrade.dev/widget": string(w.UID)}
	owner := metav1ac.OwnerReference().
		WithAPIVersion(w.APIVersion).WithKind(w.Kind).WithName(w.Name).WithUID(w.UID).WithController(true)
	server := corev1ac.Container().WithName("server").WithImage(w.Spec.Image).WithEnv(
		corev1ac.EnvVar().WithName("COLOR").WithValue(w.Spec.Color),
		corev1ac.EnvVar().WithName("CAPTION").WithValue(w.Spec.Caption),
	)
	return appsv1ac.Deployment(w.Name, w.Namespace).WithOwnerReferences(owner).WithSpec(appsv1ac.DeploymentSpec().
		WithReplicas(max(w.Spec.Size, 1)).
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(corev1ac.PodSpec().WithContainers(server))))
}
