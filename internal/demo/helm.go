package demo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The example chart has one Deployment and, until 2.0.0, one CRD among its templates.
const (
	gaugeOperator = `apiVersion: apps/v1
kind: Deployment
metadata: {name: gauge-operator}
spec:
  selector:
    matchLabels: {app: gauge-operator}
  template:
    metadata:
      labels: {app: gauge-operator}
    spec:
      containers:
      - name: operator
        image: registry.example.com/gauge/operator:{{ .Chart.Version }}
        args: ["--zone={{ .Values.zone }}"]
        resources:
          requests: {memory: 64Mi}
`
	gaugeCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gauges.charts.opgrade.dev}
spec:
  group: charts.opgrade.dev
  scope: Namespaced
  names: {kind: Gauge, plural: gauges}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`
	gauge = "{apiVersion: charts.opgrade.dev/v1, kind: Gauge, metadata: {name: boiler}}\n"
)

func (r *runner) upgradeHelmRelease() {
	// Helm's settings could send the commands to one of the user's own clusters.
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "HELM_") {
			r.err = errors.Join(r.err, os.Unsetenv(name))
		}
	}
	r.writeChart("1.0.0", gaugeOperator+"---\n"+gaugeCRD)
	r.writeChart("2.0.0", gaugeOperator)
	r.write("gauge.yaml", []byte(gauge))

	r.title("4. A Helm release stays a Helm release")
	r.narrate("Another operator comes as a chart. Someone makes a Gauge, and gives the operator more memory.")
	r.opgrade(done, "helm", "upgrade", "--install", "gauge", "gauge-1.0.0", "--set", "zone=north", "--yes")
	r.kubectl("create", "-f", "gauge.yaml")
	r.kubectl("set", "resources", "deployment/gauge-operator", "--requests=memory=256Mi")

	r.narrate("Chart 2.0.0 drops the CRD. Plain Helm would delete it with every Gauge, and undo the edit or fail on it.")
	r.opgrade(done, "helm", "upgrade", "gauge", "gauge-2.0.0", "--yes")
	r.kubectl("get", "gauges")

	r.narrate("These are Helm's own records, so helm history, helm upgrade and helm rollback go on working.")
	r.kubectl("get", "secrets", "-l", "owner=helm", "-L", "status")

	r.narrate("That operator is no longer needed.")
	r.kubectl("delete", "deployment/gauge-operator", "crd/gauges.charts.opgrade.dev")
}

func (r *runner) writeChart(version, templates string) {
	folder := "gauge-" + version
	if r.err == nil {
		r.err = os.MkdirAll(filepath.Join(r.dir, folder, "templates"), 0o700)
	}
	r.write(filepath.Join(folder, "Chart.yaml"), fmt.Appendf(nil, "apiVersion: v2\nname: gauge\nversion: %s\n", version))
	r.write(filepath.Join(folder, "values.yaml"), []byte("zone: all\n"))
	r.write(filepath.Join(folder, "templates", "all.yaml"), []byte(templates))
}
