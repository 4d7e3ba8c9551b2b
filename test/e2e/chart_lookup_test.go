package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestChartsLookUpLiveObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.kubectl("create", "secret", "generic", "db", "--from-literal", "password=swordfish")
	client, err := cluster.New(w.Config)
	expect.NoError(t, err)
	apis, err := client.APIs(t.Context())
	expect.NoError(t, err)
	render := func(expression string) (*chart.Output, error) {
		loaded, err := chart.Load(w.chartFolder("1.0.0", "templates/a.yaml",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ "+expression+" }}'}}"))
		expect.NoError(t, err)
		return chart.Request{
			Chart: loaded, Name: "op", Namespace: w.ns, Cluster: chart.Cluster{APIs: apis, Reader: client},
		}.Run(t.Context())
	}
	const password = `(lookup "v1" "Secret" "$NS" "db").data.password | b64dec`
	for expression, want := range map[string]string{
		password:                          "swordfish",
		`lookup "v1" "Secret" "$NS" "no"`: "map[]",
		`(first (lookup "v1" "Secret" "$NS" "").items).metadata.name`: "db",
		`(lookup "v1" "Namespace" "ignored" "$NS").metadata.name`:     w.ns,
		`lookup "absent.example.com/v1" "Cog" "$NS" "a"`:              "map[]",
		`.Capabilities.APIVersions.Has "apps/v1/Deployment"`:          "true",
	} {
		output, err := render(expression)
		expect.NoError(t, err)
		expect.Equal(t, kube.Field[string](output.Objects[0].Object, "data", "a"), want)
	}
	_, err = render(password + ` | printf "bad %s" | fail`)
	expect.Error(t, err, "bad "+kube.Hidden)
}
