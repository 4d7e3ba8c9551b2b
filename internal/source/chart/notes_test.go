package chart_test

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/source/chart"
)

func TestAChartOfAnotherNameIsNoted(t *testing.T) {
	for name, want := range map[string]bool{"widget": false, "gadget": true} {
		installed := run(t, files{"Chart.yaml": "{apiVersion: v2, name: " + name + ", version: 1.0.0}"}.request(t, ""))
		request := files{}.request(t, "")
		request.Previous = &chart.Previous{Chart: installed.Chart}
		notes := strings.Join(run(t, request).PlanNotes(), "\n")
		if strings.Contains(notes, "installed from the chart "+name) != want {
			t.Errorf("after the chart %s, the notes are %q", name, notes)
		}
	}
}
