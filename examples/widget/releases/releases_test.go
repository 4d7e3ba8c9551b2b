package releases_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

func load(t *testing.T, version string) source.Release {
	t.Helper()
	manifest, err := releases.Manifest(version)
	if err != nil {
		t.Fatal(err)
	}
	var objects []*kube.Object
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		o := &kube.Object{}
		if err := decoder.Decode(o); errors.Is(err, io.EOF) {
			return source.NewRelease(version, objects)
		} else if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, o)
	}
}

func TestReleasesDifferAsDocumented(t *testing.T) {
	for version, want := range map[string]struct{ field, configMap string }{
		"1.0.0": {"colour", "widget-operator-config"},
		"1.1.0": {"colour", ""},
		"2.0.0": {"color", ""},
		"2.0.1": {"color", "widget-operator-migrations"},
		"2.1.0": {"color", "widget-operator-migrations"},
	} {
		t.Run(version, func(t *testing.T) {
			r := load(t, version)
			if r.Version != version {
				t.Errorf("the release calls itself %q", r.Version)
			}
			configMap := ""
			for _, o := range r.Objects {
				if kube.TypeOf(o) == kube.ConfigMap {
					configMap = o.GetName()
				}
				for _, served := range kube.Maps(o.Object, "spec", "versions") {
					if kube.Map(served, "schema", "openAPIV3Schema", "properties", "spec", "properties", want.field) == nil {
						t.Errorf("the CRD lacks spec.%s", want.field)
					}
				}
			}
			if configMap != want.configMap {
				t.Errorf("ConfigMap = %q, want %q", configMap, want.configMap)
			}
		})
	}
}

func TestReleaseShipsTheOperatorsOwnRules(t *testing.T) {
	id := kube.ID{Kind: "ConfigMap", Namespace: "widget-system", Name: "widget-operator-migrations"}
	shipped := kube.Field[string](kube.Index(load(t, "2.0.1").Objects)[id].Object, "data", "rules.yaml")
	if shipped != string(releases.Rules()) {
		t.Errorf("shipped rules:\n%s\nwant:\n%s", shipped, releases.Rules())
	}
}

func TestUnknownReleaseIsAnError(t *testing.T) {
	if _, err := releases.Manifest("3.0.0"); err == nil {
		t.Error("got a manifest for a release that does not exist")
	}
}
