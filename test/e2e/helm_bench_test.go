package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// benchmarkChart has the size of a typical operator's chart: six templated CRDs of 300 fields each, and 20 more objects.
// As in most charts, each object has the version as a label, so an upgrade changes them all.
func benchmarkChart(version string) chartFiles {
	const label = "metadata: {labels: {app.kubernetes.io/version: {{ .Chart.Version }} }, "
	var fields []string
	for i := range 300 {
		fields = append(fields, fmt.Sprintf("field%d: {type: string, description: Field %[1]d is one of many in %s.}", i, version))
	}
	definition := knobDefinition(knobVersion("v1", strings.Join(fields, ", ")))
	files := operatorChart(version, nil)
	for i := range 6 {
		files[fmt.Sprintf("templates/crd%d.yaml", i)] = replace(definition,
			"metadata: {", label, "knobs", fmt.Sprintf("knob%ds", i), "Knob", fmt.Sprint("Knob", i))
	}
	for i := range 19 {
		files[fmt.Sprintf("templates/c%d.yaml", i)] = replace(configMap(fmt.Sprint("c", i), "a: b"), "metadata: {", label)
	}
	return files
}

// BenchmarkHelmUpgrade compares `opgrade helm upgrade --no-wait` with Helm 4's `helm upgrade`, in turns on one server.
// OPGRADE_BENCH_CHARTS may name the paths of an old and a new chart, separated by a space.
func BenchmarkHelmUpgrade(b *testing.B) {
	w, program := newPrivateWorld(b), sandboxtest.Program(b)
	h := w.plainHelm("helm")
	from, to, given := strings.Cut(os.Getenv("OPGRADE_BENCH_CHARTS"), " ")
	if !given {
		from, to = w.chartOnDisk(benchmarkChart("1.0.0")), w.chartOnDisk(benchmarkChart("1.1.0"))
	}
	lap := func(upgrade func()) time.Duration {
		h.run("install", "op", from)
		time.Sleep(3 * time.Second) // The server rebuilds its OpenAPI documents meanwhile.
		start := time.Now()
		upgrade()
		took := time.Since(start)
		h.run("uninstall", "op", "--wait")
		w.kubectl("delete", "crds", "--all")
		return took
	}
	var ours, helms []time.Duration
	for b.Loop() {
		helms = append(helms, lap(func() { h.run("upgrade", "op", to) }))
		ours = append(ours, lap(func() {
			timed(b, program, "--kubeconfig", w.Kubeconfig, "helm", "upgrade", "op", to, "--yes", "--no-wait")
		}))
	}
	b.ReportMetric(median(ours), "opgrade-s")
	b.ReportMetric(median(helms), "helm-s")
	b.ReportMetric(median(ours)/median(helms), "opgrade/helm")
	b.ReportMetric(0, "ns/op")
}
