package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// timed runs a program and returns how long it took. Status 1 is how `kubectl diff` says that there are differences.
// That command also fails on OLM's last object, because the old CRD lacks one of its fields. By then it has compared
// all the others, so the time is still valid.
func timed(b *testing.B, program string, args ...string) time.Duration {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), program, args...)
	start := time.Now()
	out, err := cmd.CombinedOutput()
	took := time.Since(start)
	expected := args[0] == "diff" && (cmd.ProcessState.ExitCode() == 1 || bytes.Contains(out, []byte("securityContextConfig: field not declared")))
	if err != nil && !expected {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return took
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// race times opgrade and kubectl in turns on one server, for an upgrade and then for the same release again.
type race struct {
	*world
	b        *testing.B
	program  string
	cache    string
	from, to string
	// ease, if set, does beforehand what kubectl would fail on. It is not timed.
	ease func()
}

func (r race) opgradeApply() time.Duration {
	return timed(r.b, r.program, "--kubeconfig", r.Kubeconfig, "apply", "op", r.to, "--yes", "--no-wait")
}

func (r race) kubectlApply() time.Duration {
	if r.ease != nil {
		r.ease()
	}
	flags := []string{"--server-side", "--force-conflicts", "-f", r.to, "--kubeconfig", r.Kubeconfig, "--cache-dir", r.cache}
	return timed(r.b, r.Sandbox.Sandbox.Kubectl, append([]string{"diff"}, flags...)...) + timed(r.b, r.Sandbox.Sandbox.Kubectl, append([]string{"apply"}, flags...)...)
}

// lap installs the first release afresh. The pauses let the server finish rebuilding its OpenAPI documents.
func (r race) lap(how installer, apply func() time.Duration) (upgrade, unchanged time.Duration) {
	r.installWith(how, r.from)
	time.Sleep(3 * time.Second)
	upgrade = apply()
	time.Sleep(3 * time.Second)
	unchanged = apply()
	r.wipe(r.from, r.to)
	return upgrade, unchanged
}

func (r race) run() {
	serverSide := installer{kubectl: []string{"apply", "--server-side"}}
	times := map[string][]time.Duration{}
	for r.b.Loop() {
		upgrade, unchanged := r.lap(serverSide, r.kubectlApply)
		times["kubectl"], times["kubectl-unchanged"] = append(times["kubectl"], upgrade), append(times["kubectl-unchanged"], unchanged)
		upgrade, unchanged = r.lap(installer{}, r.opgradeApply)
		times["upgrade"], times["unchanged"] = append(times["upgrade"], upgrade), append(times["unchanged"], unchanged)
		upgrade, _ = r.lap(serverSide, r.opgradeApply)
		times["adoption"] = append(times["adoption"], upgrade)
	}
	for ours, theirs := range map[string]string{"upgrade": "kubectl", "adoption": "kubectl", "unchanged": "kubectl-unchanged"} {
		r.b.ReportMetric(median(times[ours]), ours+"-s")
		r.b.ReportMetric(median(times[theirs]), theirs+"-s")
		r.b.ReportMetric(median(times[ours])/median(times[theirs]), ours+"/kubectl")
	}
	r.b.ReportMetric(0, "ns/op")
}

func newRace(b *testing.B) race {
	return race{world: newPrivateWorld(b), b: b, program: sandboxtest.Program(b), cache: b.TempDir()}
}

// BenchmarkApplyOLM compares `apply --no-wait` with `kubectl diff` plus `kubectl apply`, both server-side.
func BenchmarkApplyOLM(b *testing.B) {
	folder := corpus.Path(b, "corpus/olm")
	r := newRace(b)
	r.from, r.to = filepath.Join(folder, "v0.22.0"), filepath.Join(folder, "v0.28.0")
	r.ease = func() {
		r.kubectl("-n", "olm", "patch", "deployment/olm-operator", "deployment/catalog-operator", "-p", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
	}
	r.run()
}

// BenchmarkApplyMany shows how the time grows with the number of objects, all of which change.
func BenchmarkApplyMany(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint("objects=", size), func(b *testing.B) {
			r := newRace(b)
			var from, to []string
			for i := range size {
				name := fmt.Sprint("c", i)
				from, to = append(from, configMap(name, "a: old, b: gone")), append(to, configMap(name, "a: new"))
			}
			r.from, r.to = r.file(from...), r.file(to...)
			r.run()
		})
	}
}
