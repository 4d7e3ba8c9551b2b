package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var statusOperators = flag.Int("operators", 10, "the number of operators in the benchmarks of status")

// installOperators installs Helm releases until the cluster has the given number. Each has a CRD, a role and a
// Deployment, in a namespace of its own.
func (w *world) installOperators(from, to int) {
	for i := from; i < to; i++ {
		one := w.in(w.t)
		one.ns = fmt.Sprint("operator-", i)
		one.plainHelm("helm").run("install", "cog", one.cogChart("1.0.0", cogs, cogAccess), "--create-namespace")
	}
	time.Sleep(5 * time.Second) // The server rebuilds its OpenAPI documents meanwhile.
}

// timeStatus runs status on the contexts that match a pattern, and checks that it has seen every operator on each.
func timeStatus(b *testing.B, program, kubeconfig, pattern string, operators int) usage {
	var out strings.Builder
	run := exec.CommandContext(b.Context(), program, "--kubeconfig", kubeconfig, "status", "--contexts", pattern, "-o", "json")
	run.Stdout = &out
	used := measure(b, run, 0)
	for _, overview := range decode[inventory.Fleet](b, out.String()).Clusters {
		if len(overview.Operators) != operators || overview.Operators[0].Chart.Version != "1.0.0" {
			b.Fatalf("want %d operators with their charts: %+v", operators, overview)
		}
	}
	return used
}

// BenchmarkStatusContexts compares 30 contexts with one, each behind a proxy that delays every request by 100 ms. One
// API server stands behind all of them.
func BenchmarkStatusContexts(b *testing.B) {
	w, program := newPrivateWorld(b), sandboxtest.Program(b)
	w.installOperators(0, *statusOperators)
	paths := map[string]string{}
	for i := range 30 {
		distant, _ := w.proxied(func(sandboxtest.Request) sandboxtest.Action {
			time.Sleep(100 * time.Millisecond)
			return sandboxtest.Pass()
		})
		paths[fmt.Sprint("cluster-", i)] = distant.kubeconfig
	}
	kubeconfig := contextsFor(b, paths)
	var one, all []time.Duration
	var peak int64
	for b.Loop() {
		one = append(one, timeStatus(b, program, kubeconfig, "cluster-0", *statusOperators).took)
		used := timeStatus(b, program, kubeconfig, "*", *statusOperators)
		all, peak = append(all, used.took), max(peak, used.peakKiB)
	}
	b.ReportMetric(median(one), "one-s")
	b.ReportMetric(median(all), "thirty-s")
	b.ReportMetric(median(all)/median(one), "thirty/one")
	b.ReportMetric(float64(peak)*1024/1e6, "peak-RSS-MB")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkStatusOperators shows how the time and the memory grow with the number of operators on one cluster.
func BenchmarkStatusOperators(b *testing.B) {
	w, program := newPrivateWorld(b), sandboxtest.Program(b)
	installed := 0
	for _, size := range []int{*statusOperators, 10 * *statusOperators} {
		w.installOperators(installed, size)
		installed = size
		b.Run(fmt.Sprint("operators=", size), func(b *testing.B) {
			var times []time.Duration
			var peak int64
			for b.Loop() {
				used := timeStatus(b, program, w.kubeconfig, "*", size)
				times, peak = append(times, used.took), max(peak, used.peakKiB)
			}
			b.ReportMetric(median(times), "status-s")
			b.ReportMetric(float64(peak)*1024/1e6, "peak-RSS-MB")
			b.ReportMetric(0, "ns/op")
		})
	}
}
