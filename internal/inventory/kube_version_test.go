package inventory

import (
	"testing"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/helm/predict"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func kindsOf(risks []Risk) (kinds []RiskKind) {
	for _, r := range risks {
		kinds = append(kinds, r.Kind)
	}
	return kinds
}

func TestChartAgainstKubeVersion(t *testing.T) {
	t.Parallel()
	const old = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: a}}"
	for name, c := range map[string]struct {
		kubeVersion, object, hook string
		minor                     int
		want                      []RiskKind
	}{
		"a minimum":                  {kubeVersion: ">=1.25.0-0", minor: 35},
		"a minimum within the minor": {kubeVersion: ">=1.35.2", minor: 35},
		"a maximum":                  {kubeVersion: ">=1.25.0 <1.35.0", minor: 35, want: []RiskKind{KubeVersionLimit}},
		"an API before its removal":  {object: old, minor: 31},
		"a removed API":              {object: old, minor: 32, want: []RiskKind{RemovedAPI}},
		"a removed API in a hook":    {hook: old, minor: 33, want: []RiskKind{RemovedAPI}},
	} {
		t.Run(name, func(t *testing.T) {
			past := predict.Past{Current: &helm.Record{Release: helmrelease.Release{
				Chart: &helmchart.Chart{Metadata: &helmchart.Metadata{KubeVersion: c.kubeVersion}},
				Hooks: []*helmrelease.Hook{{Manifest: c.hook}},
			}}}
			if c.object != "" {
				past.Stored = append(past.Stored, checktest.Object(t, c.object))
			}
			expect.Equal(t, kindsOf(Options{KubeMinor: c.minor}.chartAgainstKubeVersion(past)), c.want)
		})
	}
}

func TestOpenShiftLimitHoldsOnlyThere(t *testing.T) {
	t.Parallel()
	csv := checktest.Object(t, `{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata:
		{name: a, annotations: {olm.properties: '[{"type": "olm.maxOpenShiftVersion", "value": 4.20}]'}}}`)
	s := &survey{Surveyor: &Surveyor{Options: Options{KubeMinor: 34}}}
	expect.Equal(t, len(s.csvAgainstKubeVersion(csv)), 0)
	s.apis.Kinds = map[schema.GroupKind]kube.API{{Group: "config.openshift.io", Kind: "ClusterVersion"}: {}}
	expect.Equal(t, kindsOf(s.csvAgainstKubeVersion(csv)), []RiskKind{KubeVersionLimit})
	s.KubeMinor = 33
	expect.Equal(t, len(s.csvAgainstKubeVersion(csv)), 0)
}

func TestOnlyAnInstallersOldWriteCounts(t *testing.T) {
	t.Parallel()
	live := checktest.Object(t, `{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: a, managedFields: [
		{manager: kube-apiserver, apiVersion: flowcontrol.apiserver.k8s.io/v1beta3},
		{manager: helm, apiVersion: flowcontrol.apiserver.k8s.io/v1},
		{manager: kustomize-controller, apiVersion: flowcontrol.apiserver.k8s.io/v1beta3}]}}`)
	risks := Options{KubeMinor: 32}.oldWrites(live)
	expect.Equal(t, len(risks), 1)
	expect.Equal(t, risks[0].Message,
		"Flux has written FlowSchema/a as flowcontrol.apiserver.k8s.io/v1beta3, which Kubernetes 1.32 removes")
}
