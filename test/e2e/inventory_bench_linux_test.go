package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

var statusOperators = flag.Int("operators", 10, "the number of operators in the benchmarks of status")

// installOperators adds Helm releases until the cluster has the given number. Each has a CRD, a role and a Deployment,
// in a namespace of its own. It writes what Helm would, because Helm itself takes seconds for each.
func (w *world) installOperators(from, to int) {
	ctx, client := w.t.Context(), w.client().As(owner.HelmManager)
	apis, err := client.APIs(ctx)
	expect.NoError(w.t, err)
	for i := from; i < to; i++ {
		one := w.in(w.t)
		one.ns = fmt.Sprint("operator-", i)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: one.ns}}
		_, err := client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
		expect.NoError(w.t, err)
		record := helm.NewRecord(&chart.Output{
			Manifest: one.expand(cogAccess + "---\n" + cogOperator("1.0.0")),
			Chart: &helmchart.Chart{
				Metadata: &helmchart.Metadata{Name: "cog", Version: "1.0.0"},
				Files:    []*common.File{{Name: "crds/cogs.yaml", Data: []byte(one.expand(cogs))}},
			},
		})
		record.Name, record.Namespace, record.Version, record.Info.Status = "cog", one.ns, 1, "deployed"
		crds, err := record.CRDs()
		expect.NoError(w.t, err)
		shipped, err := record.Shipped(apis.Scope)
		expect.NoError(w.t, err)
		for _, o := range append(crds, shipped.Objects...) {
			at, _ := apis.Locate(kube.IDOf(o), "")
			_, err := client.Write().Create(ctx, at, o)
			expect.NoError(w.t, err)
		}
		expect.NoError(w.t, helm.Store{Cluster: client, Namespace: one.ns}.Create(ctx, record))
	}
	// The first list of a CRD's instances also starts the server's cache of them, which must not be timed.
	sandboxtest.Eventually(w.t, func() error {
		for _, o := range decode[inventory.Overview](w.t, w.opgrade(0, "status", "-o", "json").stdout).Operators {
			if o.Health != inventory.Healthy || o.Instances == nil || len(o.Risks)+len(o.Unchecked) > 0 {
				return fmt.Errorf("an operator has not settled: %+v", o)
			}
		}
		return nil
	})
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
	var requests atomic.Int64
	for i := range 30 {
		distant, _ := w.proxied(func(sandboxtest.Request) sandboxtest.Action {
			requests.Add(1)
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
		requests.Store(0)
		used := timeStatus(b, program, kubeconfig, "*", *statusOperators)
		all, peak = append(all, used.took), max(peak, used.peakKiB)
	}
	b.ReportMetric(float64(requests.Load())/30, "requests/context")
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
