package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var planInstances = flag.Int("instances", 10_000, "number of instances in BenchmarkPlanInstances")

// BenchmarkPlanInstances runs the built program and kubectl in turns. It reports plan's time as a
// share of what kubectl takes to print the same instances, and plan's peak memory.
func BenchmarkPlanInstances(b *testing.B) {
	program := sandboxtest.Program(b)
	w := newWorld(b)
	w.apply(w.file(cogs, cogAccess, cogOperator("1.0.0")))
	w.createManyCogs(*planInstances)

	for _, test := range []struct {
		name     string
		crd      string
		affected int
	}{
		{"all but one pass a new rule", replace(cogs, "type: integer", "type: integer, x-kubernetes-validations: [{rule: self > 0}]"), 1},
		{"all lose a value", replace(cogs, colour, ""), *planInstances},
	} {
		b.Run(test.name, func(b *testing.B) {
			next := w.file(test.crd, cogAccess, cogOperator("2.0.0"))
			var planning, getting time.Duration
			var peak int64
			for b.Loop() {
				get := exec.CommandContext(b.Context(), w.Sandbox.Sandbox.Kubectl, "--kubeconfig", w.kubeconfig, "--cache-dir", b.TempDir(),
					"get", w.expand("cogs.$NS.example.com"), "--all-namespaces", "-o", "json")
				getting += measure(b, get, 0).took

				var out strings.Builder
				run := exec.CommandContext(b.Context(), program, "--kubeconfig", w.kubeconfig, "--state-namespace", w.state, "plan", "op", next, "-o", "json")
				run.Stdout = &out
				used := measure(b, run, 2)
				planning, peak = planning+used.took, max(peak, used.peakKiB)
				if p := decode[plan.Plan](b, out.String()); p.Findings[0].Count != test.affected {
					b.Fatalf("%d instances are affected, want %d", p.Findings[0].Count, test.affected)
				}
			}
			b.ReportMetric(float64(planning.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(getting.Seconds()/float64(b.N), "kubectl-s/op")
			b.ReportMetric(float64(planning)/float64(getting), "of-kubectl")
			b.ReportMetric(float64(peak)*1024/1e6, "peak-RSS-MB")
		})
	}
}

type usage struct {
	took    time.Duration
	peakKiB int64
}

// measure runs a command. It samples the kernel's high-water mark, because the one that wait reports
// includes the memory of the process that started it.
func measure(b *testing.B, cmd *exec.Cmd, status int) (used usage) {
	b.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-tick:
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // It may just have ended.
			_, mark, _ := strings.Cut(string(text), "VmHWM:")
			_, _ = fmt.Sscan(mark, &used.peakKiB)
		case err := <-ended:
			if used.took = time.Since(start); cmd.ProcessState.ExitCode() != status {
				b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
			}
			return used
		}
	}
}

func (w *world) createManyCogs(count int) {
	resource := w.client().Dynamic.Resource(schema.GroupVersionResource{Group: w.ns + ".example.com", Version: "v1", Resource: "cogs"}).Namespace(w.ns)
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i := range count {
		group.Go(func() error {
			_, err := resource.Create(w.t.Context(), &kube.Object{Object: map[string]any{
				"apiVersion": w.ns + ".example.com/v1", "kind": "Cog", "metadata": map[string]any{"name": fmt.Sprint("cog-", i)},
				"spec": map[string]any{"teeth": int64(i), "colour": "red"},
			}}, metav1.CreateOptions{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		w.t.Fatal(err)
	}
}
