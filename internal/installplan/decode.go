package installplan

import (
	"github.com/blang/semver/v4"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/release"
)

// Anyone who may write one of OLM's objects can make one that the server admits and OLM's Go types refuse, such as
// a CSV with the version "latest". In a typed list that fails all the others, so lists are read unstructured, and
// each object is converted here. Only what decisions read is kept, since a CSV or a plan can be a megabyte.

// DecodeCSV returns a CSV's names, version, phase and package. A version that cannot be parsed is zero.
func DecodeCSV(o *release.Object) *olm.ClusterServiceVersion {
	csv := &olm.ClusterServiceVersion{ObjectMeta: metadata(o)}
	csv.Annotations = map[string]string{PropertiesAnnotation: csv.Annotations[PropertiesAnnotation]}
	spec, status := release.Map(o.Object, "spec"), release.Map(o.Object, "status")
	csv.Spec.Version.Version, _ = semver.ParseTolerant(release.Field[string](spec, "version"))
	csv.Spec.Replaces = release.Field[string](spec, "replaces")
	strategy := &csv.Spec.InstallStrategy.StrategySpec
	for _, deployment := range release.Maps(spec, "install", "spec", "deployments") {
		strategy.DeploymentSpecs = append(strategy.DeploymentSpecs, olm.StrategyDeploymentSpec{Name: release.Field[string](deployment, "name")})
	}
	csv.Status.Phase = olm.ClusterServiceVersionPhase(release.Field[string](status, "phase"))
	csv.Status.Reason = olm.ConditionReason(release.Field[string](status, "reason"))
	csv.Status.Message = release.Field[string](status, "message")
	return csv
}

// DecodePlan returns a plan's spec and how far it has got, without its manifests.
func DecodePlan(o *release.Object) *olm.InstallPlan {
	plan := &olm.InstallPlan{ObjectMeta: metadata(o), Spec: part[olm.InstallPlanSpec](o, "spec")}
	status := release.Map(o.Object, "status")
	plan.Status.Phase = olm.InstallPlanPhase(release.Field[string](status, "phase"))
	plan.Status.Message = release.Field[string](status, "message")
	for _, step := range release.Maps(status, "plan") {
		plan.Status.Plan = append(plan.Status.Plan, &olm.Step{
			Resolving: release.Field[string](step, "resolving"), Status: olm.StepStatus(release.Field[string](step, "status")),
		})
	}
	return plan
}

// DecodeSubscription returns the whole Subscription, but for a config that cannot be read.
func DecodeSubscription(o *release.Object) *olm.Subscription {
	spec := part[olm.SubscriptionSpec](o, "spec")
	if spec.Package == "" {
		o = o.DeepCopy()
		delete(release.Map(o.Object, "spec"), "config")
		spec = part[olm.SubscriptionSpec](o, "spec")
	}
	return &olm.Subscription{ObjectMeta: metadata(o), Spec: &spec, Status: part[olm.SubscriptionStatus](o, "status")}
}

// DecodeCatalog returns a CatalogSource's name and the state of OLM's connection to it.
func DecodeCatalog(o *release.Object) *olm.CatalogSource {
	catalog := &olm.CatalogSource{ObjectMeta: metadata(o)}
	if connection := release.Map(o.Object, "status", "connectionState"); connection != nil {
		catalog.Status.GRPCConnectionState = &olm.GRPCConnectionState{LastObservedState: release.Field[string](connection, "lastObservedState")}
	}
	return catalog
}

func metadata(o *release.Object) metav1.ObjectMeta {
	meta := part[metav1.ObjectMeta](o, "metadata")
	meta.ManagedFields = nil
	return meta
}

// part returns one of an object's top-level fields, or the zero value if it cannot be read.
func part[T any](o *release.Object, field string) (none T) {
	typed, err := release.As[T](&release.Object{Object: release.Map(o.Object, field)})
	if err != nil {
		return none
	}
	return *typed
}
