package inventory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm/predict"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// openShiftOffset is what to add to the N of OpenShift 4.N to get that of its Kubernetes 1.N.
const openShiftOffset = 13

func (o Options) kubeVersion() string { return fmt.Sprintf("1.%d", o.KubeMinor) }

func (o Options) limitRisk(declarer, limit string) Risk {
	return Risk{
		Kind:    KubeVersionLimit,
		Message: fmt.Sprintf("%s declares %s, which excludes Kubernetes %s", declarer, limit, o.kubeVersion()),
		Fix:     "upgrade the operator before the cluster",
	}
}

// removes reports whether the version of Kubernetes that is checked against no longer serves an API.
func (o Options) removes(gvk schema.GroupVersionKind) bool {
	minor := kube.RemovedIn(gvk)
	return minor != 0 && minor <= o.KubeMinor
}

// removedAPIs returns a risk for each of a release's objects whose API version is removed.
func (o Options) removedAPIs(objects []*kube.Object) []Risk {
	var risks []Risk
	for _, object := range objects {
		if gvk := object.GroupVersionKind(); o.removes(gvk) {
			risks = append(risks, Risk{
				Kind: RemovedAPI, Fix: "upgrade the operator before the cluster, to a release that uses a newer API",
				Message: fmt.Sprintf("its manifests have %s as %s, which Kubernetes 1.%d removes",
					kube.IDOf(object), gvk.GroupVersion(), kube.RemovedIn(gvk)),
			})
		}
	}
	return risks
}

// chartAgainstKubeVersion checks a Helm release's kubeVersion, its stored manifest and its hooks. Even if the chart
// would choose another API on a newer cluster, Helm cannot upgrade from a manifest whose APIs are gone.
func (o Options) chartAgainstKubeVersion(past predict.Past) []Risk {
	risks := o.removedAPIs(past.Stored)
	for _, hook := range past.Current.Hooks {
		objects, _ := manifest.Decode(hook.Path, strings.NewReader(hook.Manifest)) // Helm has parsed it before.
		risks = append(risks, o.removedAPIs(objects)...)
	}
	// The range excludes a minor version only if it excludes both its first patch release and a late one.
	metadata := past.Current.Chart.Metadata
	allows := func(patch string) bool {
		return chartutil.IsCompatibleRange(metadata.KubeVersion, o.kubeVersion()+patch)
	}
	if metadata.KubeVersion != "" && !allows(".0") && !allows(".99") {
		risks = append(risks, o.limitRisk("chart "+metadata.Version, "the kubeVersion "+metadata.KubeVersion))
	}
	return risks
}

// csvAgainstKubeVersion checks the highest versions of Kubernetes and of OpenShift that a CSV declares.
func (s *survey) csvAgainstKubeVersion(csv *kube.Object) []Risk {
	var risks []Risk
	declared := csv.GetAnnotations()["operatorhub.io/ui-metadata-max-k8s-version"]
	if highest, err := kube.ParseKubernetes(declared); err == nil && highest.Minor < s.KubeMinor {
		risks = append(risks, s.limitRisk(csv.GetName(), "at most Kubernetes "+declared))
	}
	clusterVersion := schema.GroupKind{Group: "config.openshift.io", Kind: "ClusterVersion"}
	if _, isOpenShift := s.apis.Kinds[clusterVersion]; !isOpenShift {
		return risks
	}
	for _, property := range propertiesOf(csv) {
		declared := strings.Trim(string(property.Value), `"`) // Publishers write a string or a number.
		highest, err := semver.ParseTolerant(declared)
		if property.Type == "olm.maxOpenShiftVersion" && err == nil && highest.Major == 4 &&
			int(highest.Minor)+openShiftOffset < s.KubeMinor {
			return append(risks, s.limitRisk(csv.GetName(), "at most OpenShift "+declared))
		}
	}
	return risks
}

// findOldWriters finds the live objects that an installer has written through an API version that is removed. That is
// the only trace of manifests which the cluster does not store. It adds each risk to the operator that the object was
// installed with, and returns those of the other objects.
func (s *survey) findOldWriters(ctx context.Context, subjects []*subject) (others []Risk) {
	byOrigin := map[origin]*subject{}
	for _, o := range slices.Backward(subjects) {
		byOrigin[o.origin] = o
	}
	byName := func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }
	for _, kind := range slices.SortedFunc(maps.Keys(s.apis.Kinds), byName) {
		isRemoved := func(version string) bool { return s.removes(kind.WithVersion(version)) }
		if !slices.ContainsFunc(s.apis.Kinds[kind].Versions, isRemoved) {
			continue
		}
		at, _ := s.apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, "")
		objects, err := s.client.List(ctx, at, "", trimMetadata)
		if !apierrors.IsMethodNotSupported(err) { // A kind such as SelfSubjectReview has no stored objects.
			s.warn(err)
		}
		for _, object := range objects {
			switch o, risks := byOrigin[s.originOf(object)], s.oldWrites(object); {
			case o == nil:
				others = append(others, risks...)
			case !o.sawManifests:
				o.Risks = append(o.Risks, risks...)
			}
		}
	}
	return others
}

// oldWrites returns a risk for each installer among a live object's field managers that has used a removed API version.
func (o Options) oldWrites(live *kube.Object) []Risk {
	var risks []Risk
	for _, entry := range live.GetManagedFields() {
		gvk := schema.FromAPIVersionAndKind(entry.APIVersion, live.GetKind())
		if tool, _ := owner.ToolOf(entry.Manager); tool != "" && o.removes(gvk) {
			risks = append(risks, Risk{
				Kind: RemovedAPI,
				Fix:  "move the manifest that it came from to a newer API before you upgrade the cluster",
				Message: fmt.Sprintf("%s has written %s as %s, which Kubernetes 1.%d removes",
					tool, kube.IDOf(live), entry.APIVersion, kube.RemovedIn(gvk)),
			})
		}
	}
	return risks
}
