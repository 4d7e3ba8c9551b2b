package installplan

import (
	"github.com/blang/semver/v4"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// The API server accepts some objects that OLM's Go types cannot decode, such as a CSV with the version "latest". One
// such object would fail a whole typed list, so lists are read unstructured and each object is converted here. Only
// the fields that decisions need are kept, because a CSV or an InstallPlan can be a megabyte in size.

// DecodeCSV returns a CSV's names, version, phase and package. A version that cannot be parsed is zero.
func DecodeCSV(o *kube.Object) *olm.ClusterServiceVersion {
	csv := &olm.ClusterServiceVersion{ObjectMeta: metadata(o)}
	csv.Annotations = map[string]string{PropertiesAnnotation: csv.Annotations[PropertiesAnnotation]}
	spec, status := kube.Map(o.Object, "spec"), kube.Map(o.Object, "status")
	csv.Spec.Version.Version, _ = semver.ParseTolerant(kube.Field[string](spec, "version"))
	csv.Spec.Replaces = kube.Field[string](spec, "replaces")
	strategy := &csv.Spec.InstallStrategy.StrategySpec
	for _, deployment := range kube.Maps(spec, "install", "spec", "deployments") {
		strategy.DeploymentSpecs = append(strategy.DeploymentSpecs, olm.StrategyDeploymentSpec{Name: kube.Field[string](deployment, "name")})
	}
	csv.Status.Phase = olm.ClusterServiceVersionPhase(kube.Field[string](status, "phase"))
	csv.Status.Reason = olm.ConditionReason(kube.Field[string](status, "reason"))
	csv.Status.Message = kube.Field[string](status, "message")
	return csv
}

// DecodePlan returns an InstallPlan's spec, phase and step statuses, without the steps' manifests.
func DecodePlan(o *kube.Object) *olm.InstallPlan {
	plan := &olm.InstallPlan{ObjectMeta: metadata(o), Spec: part[olm.InstallPlanSpec](o, "spec")}
	status := kube.Map(o.Object, "status")
	plan.Status.Phase = olm.InstallPlanPhase(kube.Field[string](status, "phase"))
	plan.Status.Message = kube.Field[string](status, "message")
	for _, step := range kube.Maps(status, "plan") {
		plan.Status.Plan = append(plan.Status.Plan, &olm.Step{
			Resolving: kube.Field[string](step, "resolving"), Status: olm.StepStatus(kube.Field[string](step, "status")),
		})
	}
	return plan
}

// DecodeSubscription returns the whole Subscription, omitting spec.config if that cannot be decoded.
func DecodeSubscription(o *kube.Object) *olm.Subscription {
	spec := part[olm.SubscriptionSpec](o, "spec")
	if spec.Package == "" {
		o = o.DeepCopy()
		delete(kube.Map(o.Object, "spec"), "config")
		spec = part[olm.SubscriptionSpec](o, "spec")
	}
	return &olm.Subscription{ObjectMeta: metadata(o), Spec: &spec, Status: part[olm.SubscriptionStatus](o, "status")}
}

// DecodeCatalog returns a CatalogSource's name and the state of OLM's connection to it.
func DecodeCatalog(o *kube.Object) *olm.CatalogSource {
	catalog := &olm.CatalogSource{ObjectMeta: metadata(o)}
	if connection := kube.Map(o.Object, "status", "connectionState"); connection != nil {
		catalog.Status.GRPCConnectionState = &olm.GRPCConnectionState{LastObservedState: kube.Field[string](connection, "lastObservedState")}
	}
	return catalog
}

func metadata(o *kube.Object) metav1.ObjectMeta {
	meta := part[metav1.ObjectMeta](o, "metadata")
	meta.ManagedFields = nil
	return meta
}

// part decodes one of an object's top-level fields. It returns the zero value if the field cannot be decoded.
func part[T any](o *kube.Object, field string) (none T) {
	typed, err := kube.As[T](&kube.Object{Object: kube.Map(o.Object, field)})
	if err != nil {
		return none
	}
	return *typed
}
