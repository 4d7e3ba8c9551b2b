package bundle

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

func TestDependenciesOfAnInstalledCSV(t *testing.T) {
	installed := &kube.Object{}
	if err := yaml.Unmarshal([]byte(`
kind: ClusterServiceVersion
metadata:
  name: cog.v1.0.0
  annotations:
    operatorframework.io/properties: |
      {"properties": [{"type": "olm.package", "value": {"packageName": "cog", "version": "1.0.0"}},
        {"type": "olm.package.required", "value": {"packageName": "oil", "versionRange": "<2.0.0"}}]}
spec:
  customresourcedefinitions: {required: [{name: pumps.example.com, version: v1, kind: Pump}]}
`), &installed.Object); err != nil {
		t.Fatal(err)
	}
	want := &source.Dependencies{
		Packages: []source.RequiredPackage{{Name: "oil", Range: "<2.0.0"}},
		APIs:     []metav1.GroupVersionKind{{Group: "example.com", Version: "v1", Kind: "Pump"}},
	}
	if diff := cmp.Diff(want, DependenciesOf(installed)); diff != "" {
		t.Error(diff)
	}
	installed.SetAnnotations(map[string]string{"operatorframework.io/properties": "{"})
	if got := DependenciesOf(installed); got != nil {
		t.Errorf("malformed properties must count as unknown, got %+v", got)
	}
}
