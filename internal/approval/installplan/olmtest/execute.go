package olmtest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"opgrade.dev/opgrade/internal/kube"
)

var errTooRestrictive = errors.New("error validating existing CRs against new CRD's schema")

// execute runs an approved InstallPlan, even a superseded one. A rejected step fails the InstallPlan, and earlier
// steps are not undone.
func (n *namespace) execute(ctx context.Context, plan *olm.InstallPlan) error {
	if plan.Status.Phase != olm.InstallPlanPhaseInstalling {
		plan.Status.Phase = olm.InstallPlanPhaseInstalling
		return n.Status().Update(ctx, plan)
	}
	plan.Status.Phase = olm.InstallPlanPhaseComplete
	for _, step := range plan.Status.Plan {
		err := n.carryOut(ctx, plan, step)
		if errors.Is(err, errTooRestrictive) || apierrors.IsInvalid(err) {
			plan.Status.Phase, plan.Status.Message = olm.InstallPlanPhaseFailed, err.Error()
			break
		}
		if client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		step.Status = olm.StepStatusCreated
	}
	return n.Status().Update(ctx, plan)
}

func (n *namespace) carryOut(ctx context.Context, plan *olm.InstallPlan, step *olm.Step) error {
	c := choice{catalog: client.ObjectKey{Namespace: step.Resource.CatalogSourceNamespace, Name: step.Resource.CatalogSource}}
	for _, b := range n.bundles(c.catalog) {
		if b.Name() == step.Resolving {
			c.Bundle = b
		}
	}
	if c.Package == "" {
		return fmt.Errorf("%s is no longer in the catalog", step.Resolving)
	}
	for i, sub := range n.subscriptions.Items {
		if sub.Spec.Package == c.Package {
			c.subscription = &n.subscriptions.Items[i]
		}
	}
	switch step.Resource.Kind {
	case olm.ClusterServiceVersionKind:
		csv := n.installedCSV(c)
		csv.Labels = n.label(c.Package)
		return n.Create(ctx, csv)
	case "CustomResourceDefinition":
		return n.define(ctx, c.Bundle)
	case olm.SubscriptionKind:
		sub := n.dependencySubscription(c)
		sub.Annotations = map[string]string{"olm.generated-by": plan.Name}
		if err := n.Create(ctx, sub); err != nil {
			return err
		}
		sub.Status = olm.SubscriptionStatus{CurrentCSV: c.Name(), LastUpdated: metav1.Now()}
		return n.Status().Update(ctx, sub)
	}
	return nil
}

// define creates or updates the bundle's CRD. Like OLM, it fails if the new schema rejects an instance, but not if the
// schema would prune values.
func (n *namespace) define(ctx context.Context, b Bundle) error {
	wanted := b.CRD()
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: wanted.ObjectMeta}
	_, err := controllerutil.CreateOrUpdate(ctx, n.Client, crd, func() error {
		var instances unstructured.UnstructuredList
		if crd.UID != "" && len(b.Required) > 0 {
			instances.SetGroupVersionKind(schema.GroupVersionKind{Group: b.Group, Version: crd.Spec.Versions[0].Name, Kind: b.kind() + "List"})
			if err := n.List(ctx, &instances); err != nil {
				return err
			}
		}
		for _, instance := range instances.Items {
			if slices.ContainsFunc(b.Required, func(field string) bool { return kube.Map(instance.Object, "spec")[field] == nil }) {
				return fmt.Errorf("%w: %s", errTooRestrictive, kube.IDOf(&instance))
			}
		}
		crd.Labels, crd.Spec = n.label(b.Package), wanted.Spec
		return nil
	})
	return err
}

// rollOut sets a CSV's phase from the state of its Deployment, and deletes a CSV whose replacement has succeeded.
func (n *namespace) rollOut(ctx context.Context, csv *olm.ClusterServiceVersion) error {
	status := olm.ClusterServiceVersionStatus{Phase: olm.CSVPhaseInstalling, Reason: olm.CSVReasonWaiting}
	successor := slices.IndexFunc(n.csvs.Items, func(other olm.ClusterServiceVersion) bool { return other.Spec.Replaces == csv.Name })
	failed := slices.ContainsFunc(n.plans.Items, func(plan olm.InstallPlan) bool {
		return plan.Status.Phase == olm.InstallPlanPhaseFailed && slices.Contains(plan.Spec.ClusterServiceVersionNames, csv.Name)
	})
	switch {
	case csv.Labels[olm.CopiedLabelKey] != "":
		return nil
	case successor >= 0 && n.csvs.Items[successor].Status.Phase == olm.CSVPhaseSucceeded:
		return n.Delete(ctx, csv)
	case successor >= 0:
		status.Phase, status.Reason = olm.CSVPhaseReplacing, olm.CSVReasonBeingReplaced
	case failed:
		status.Phase, status.Reason = olm.CSVPhasePending, olm.CSVReasonRequirementsNotMet
	default:
		spec := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0]
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: spec.Name}}
		if _, err := controllerutil.CreateOrUpdate(ctx, n.Client, deployment, func() error {
			if deployment.Labels["olm.owner"] != csv.Name {
				deployment.Labels, deployment.Spec = map[string]string{"olm.owner": csv.Name}, spec.Spec
			}
			return nil
		}); err != nil {
			return err
		}
		if s := deployment.Status; s.ObservedGeneration == deployment.Generation && s.AvailableReplicas > 0 && s.UnavailableReplicas == 0 {
			status.Phase, status.Reason = olm.CSVPhaseSucceeded, olm.CSVReasonInstallSuccessful
		}
	}
	if csv.Status.Phase == status.Phase {
		return nil
	}
	csv.Status = status
	return n.Status().Update(ctx, csv)
}
