package helm

import (
	"encoding/json"
	"strings"
	"testing"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestEachEncodingHasTheRecordAsItIsThen(t *testing.T) {
	r := &Record{Release: helmrelease.Release{
		Name: "op", Info: &helmrelease.Info{}, Chart: &helmchart.Chart{Metadata: &helmchart.Metadata{Name: "op"}},
	}}
	for _, change := range []func(){
		func() {},
		func() { r.Manifest = strings.Repeat("kind: ConfigMap\n", 10000) },
		func() { r.Info.Status, r.Config = "deployed", map[string]any{"a": "b"} },
		func() { r.Chart = &helmchart.Chart{Metadata: &helmchart.Metadata{Name: "other"}} },
	} {
		change()
		encoded, err := encode(r)
		expect.NoError(t, err)
		decoded, err := decode(encoded)
		expect.NoError(t, err)
		got, _ := json.Marshal(decoded.Release)
		want, _ := json.Marshal(r.Release)
		expect.Equal(t, string(got), string(want))
	}
}
