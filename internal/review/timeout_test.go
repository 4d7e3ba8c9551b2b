package review

import (
	"strings"
	"testing"
	"time"
)

func TestAUnitWhoseTemplatesRunTooLongIsUnchecked(t *testing.T) {
	// The loop ends, because nothing else would stop it from slowing the other tests.
	const loop = "{{ range until 1000 }}{{ range until 1000 }}{{ end }}{{ end }}"
	charts := serveCharts(t, chartFiles{"slow 1.0.0": {"templates/a.yaml": loop}})
	for _, c := range []struct {
		unit  string
		files map[string]string
	}{
		{
			unit:  "HelmRelease/ops/slow",
			files: map[string]string{"infra/slow.yaml": helmReleaseOf("slow", "slow", "1.0.0")},
		},
		{
			unit: "ApplicationSet/argocd/slow",
			files: map[string]string{"infra/slow.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, " +
				"metadata: {name: slow, namespace: argocd}, spec: {goTemplate: true, " +
				"generators: [{list: {elements: [{a: b}]}}], template: {metadata: {name: 'a" + loop + "'}}}}"},
		},
	} {
		t.Run(c.unit, func(t *testing.T) {
			f := newFixture(t, map[string]string{"infra/charts.yaml": helmRepository(charts.URL)})
			f.request.UnitTimeout = time.Millisecond
			f.Write(c.files)
			result := f.review()
			wantFindings(t, result, "block unchecked:"+c.unit)
			if message := result.Findings[0].Message; !strings.Contains(message, "did not finish within 1ms") {
				t.Errorf("the finding does not state the limit: %s", message)
			}
		})
	}
}
