package olmtest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/lib/version"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Channel is every package's only channel.
const Channel = "stable"

// Bundle is one version of an invented operator with one CRD. The package widget has the kind Widget.
type Bundle struct {
	Package, Version string
	// Group is the CRD's API group. Tests that share a cluster need one each.
	Group string
	// Replaces is the version that this bundle replaces.
	Replaces string
	// Skips lists the versions that this bundle skips.
	Skips []string
	// Requires names a package that this one depends on.
	Requires string

	// Fields names the optional string fields of an instance's spec.
	Fields []string
	// Required names the required string fields of an instance's spec.
	Required []string
	// APIVersions lists the CRD's versions, with the storage version first. The default is v1.
	APIVersions []string
	// Rules are the operator's cluster-wide permissions, in addition to reading its own instances.
	Rules []rbacv1.PolicyRule
	// Broken gives the operator a Deployment that never becomes available.
	Broken bool
	// Unpacked makes the double store the bundle in a ConfigMap, as OLM does for a bundle image.
	Unpacked bool
}

// Name returns the name of the bundle's CSV.
func (b Bundle) Name() string { return b.nameOf(b.Version) }

func (b Bundle) nameOf(version string) string {
	if version == "" {
		return ""
	}
	return b.Package + ".v" + version
}

func (b Bundle) kind() string { return strings.ToUpper(b.Package[:1]) + b.Package[1:] }

// CRD returns the bundle's CRD.
func (b Bundle) CRD() *apiextensionsv1.CustomResourceDefinition {
	type schema = apiextensionsv1.JSONSchemaProps
	spec := schema{Type: "object", Properties: map[string]schema{}, Required: b.Required}
	for _, field := range slices.Concat(b.Fields, b.Required) {
		spec.Properties[field] = schema{Type: "string"}
	}
	versions := b.APIVersions
	if len(versions) == 0 {
		versions = []string{"v1"}
	}
	return definition(b.Group, b.kind(), schema{Type: "object", Properties: map[string]schema{"spec": spec}}, versions...)
}

func definition(
	group, kind string, schema apiextensionsv1.JSONSchemaProps, versions ...string,
) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
		},
	}
	for i, name := range versions {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: name, Served: true, Storage: i == 0, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema},
		})
	}
	return crd
}

// CSV returns the bundle's CSV as the catalog has it.
func (b Bundle) CSV() *olm.ClusterServiceVersion {
	crd, account := b.CRD(), b.Package+"-operator"
	own := rbacv1.PolicyRule{APIGroups: []string{b.Group}, Resources: []string{crd.Spec.Names.Plural}, Verbs: []string{"get", "list", "watch"}}
	csv := &olm.ClusterServiceVersion{
		TypeMeta:   metav1.TypeMeta{APIVersion: olm.SchemeGroupVersion.String(), Kind: olm.ClusterServiceVersionKind},
		ObjectMeta: metav1.ObjectMeta{Name: b.Name()},
	}
	csv.Spec.DisplayName, csv.Spec.Version = b.Package, version.OperatorVersion{Version: semver.MustParse(b.Version)}
	csv.Spec.CustomResourceDefinitions.Owned = []olm.CRDDescription{{Name: crd.Name, Kind: b.kind(), Version: crd.Spec.Versions[0].Name}}
	csv.Spec.InstallModes = []olm.InstallMode{{Type: olm.InstallModeTypeOwnNamespace, Supported: true}, {Type: olm.InstallModeTypeAllNamespaces, Supported: true}}
	csv.Spec.InstallStrategy = olm.NamedInstallStrategy{StrategyName: olm.InstallStrategyNameDeployment, StrategySpec: olm.StrategyDetailsDeployment{
		DeploymentSpecs:    []olm.StrategyDeploymentSpec{{Name: account, Spec: b.deployment(account)}},
		ClusterPermissions: []olm.StrategyDeploymentPermissions{{ServiceAccountName: account, Rules: append([]rbacv1.PolicyRule{own}, b.Rules...)}},
	}}
	return csv
}

func (b Bundle) deployment(account string) appsv1.DeploymentSpec {
	labels := map[string]string{"app": b.Package}
	pod := corev1.PodSpec{ServiceAccountName: account, Containers: []corev1.Container{{Name: "manager", Image: "example.com/" + b.Package + ":" + b.Version}}}
	// The sandbox simulates the failure from the image's name. On a real cluster, the node selector causes it.
	if b.Broken {
		pod.Containers[0].Image += "-unschedulable"
		pod.NodeSelector = map[string]string{"example.com/no-such": "node"}
	}
	return appsv1.DeploymentSpec{
		Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
	}
}

type property struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

func (b Bundle) properties() []property {
	properties := []property{
		{"olm.package", map[string]string{"packageName": b.Package, "version": b.Version}},
		{"olm.gvk", map[string]string{"group": b.Group, "kind": b.kind(), "version": b.CRD().Spec.Versions[0].Name}},
	}
	if b.Requires != "" {
		properties = append(properties, property{"olm.package.required", map[string]string{"packageName": b.Requires, "versionRange": ">=0.0.0"}})
	}
	return properties
}

// heads returns each package's last bundle.
func heads(bundles []Bundle) map[string]Bundle {
	heads := map[string]Bundle{}
	for _, b := range bundles {
		heads[b.Package] = b
	}
	return heads
}

func asJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // This package only encodes its own values, so this is a bug.
	}
	return text
}
