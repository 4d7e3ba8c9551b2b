package chart_test

import (
	"encoding/json"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

var randomChart = files{"templates/a.yaml": `{{ $ca := genCAWithKey "ca" 1 (genPrivateKey "ecdsa") }}
{{- $cert := genSignedCertWithKey .Values.host nil (list .Values.host) 1 $ca (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata: {name: a}
data: {tls.crt: {{ b64enc $cert.Cert }}}
stringData: {url: "{{ .Values.user }}:{{ randAlphaNum 8 }}", coin: "{{ randInt 0 2 }}", plain: {{ .Values.plain }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a, annotations: {year: "{{ now | date "2006" }}", keys: "{{ keys .Values }}"}}
webhooks: [{name: a.example.com, clientConfig: {caBundle: {{ b64enc $ca.Cert }}}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "hook-{{ uuidv4 }}", annotations: {helm.sh/hook: pre-upgrade}}
`}

func TestStableHidesOnlyWhatIsRandom(t *testing.T) {
	stable := func(values string) string {
		output := run(t, randomChart.request(t, values))
		expect.Equal(t, output.Random, true)
		s := output.Stable(t.Context())
		parts := []any{s.Hooks}
		for _, o := range output.Release().Objects {
			o.SetNamespace("operators")
			if hooks, ok := o.Object["webhooks"].([]any); ok { // A user's edit moves the chart's entry.
				o.Object["webhooks"] = append([]any{map[string]any{"name": "edit"}}, hooks...)
			}
			before := o.DeepCopy()
			parts = append(parts, s.Mask(o))
			expect.Equal(t, o, before)
		}
		encoded, err := json.Marshal(parts)
		expect.NoError(t, err)
		return string(encoded)
	}
	first := stable("{host: a, user: b, plain: c}")
	for range 4 {
		expect.Equal(t, stable("{host: a, user: b, plain: c}"), first)
	}
	for _, other := range []string{
		"{host: x, user: b, plain: c}", "{host: a, user: x, plain: c}", "{host: a, user: b, plain: x}",
	} {
		if stable(other) == first {
			t.Errorf("the values %s must change the result", other)
		}
	}
}

func TestStableLeavesOtherChartsAlone(t *testing.T) {
	output := run(t, files{"templates/a.yaml": configMap("a", "a: {{ if false }}{{ uuidv4 }}{{ end }}b")}.request(t, ""))
	expect.Equal(t, output.Random, false)
	expect.Equal(t, kube.Field[string](output.Stable(t.Context()).Mask(output.Objects[0]).Object, "data", "a"), "b")
}
