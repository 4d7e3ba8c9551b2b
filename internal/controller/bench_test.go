package controller_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// BenchmarkController runs the real program with 200 policies, each with an operator in its own namespace. It
// reports what the controller writes once they have settled, its peak memory, and the time from a policy's
// change to the approval, checks included. Use -benchtime=1x.
func BenchmarkController(b *testing.B) {
	const policies, approvals, quiet = 200, 10, 35 * time.Second
	box := sandboxtest.New(b, sandbox.Options{})
	s := &site{kubeconfig: box.Kubeconfig}
	s.install(b)
	var err error
	if s.OLM, err = olmtest.Start(s.config); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(s.Stop)
	proxy := sandboxtest.NewProxy(b, asController(s.config), nil)
	process := runProgram(b, "controller", "--kubeconfig", proxy.Kubeconfig)

	var all []handle
	for i := range policies {
		w := s.world(b)
		w.publish(widget("1.0.0", "colour"))
		all = append(all, w.policy("widget", "upgradeApproval: None"))
		if i >= approvals {
			all[i-approvals].awaitInstalled("widget.v1.0.0")
		}
	}
	for _, p := range all[:approvals] {
		p.w.createWidget("left", "{colour: red}")
		p.w.publish(widget("2.0.0", "colour", "size"))
		p.awaitPending("widget.v2.0.0", approval.ApprovalRequired)
	}
	for _, p := range all {
		p.awaitInstalled("widget.v1.0.0")
	}

	proxy.Reset(nil)
	time.Sleep(quiet) // Longer than the 30 s after which the waiting upgrades are checked again.
	writes := slices.DeleteFunc(proxy.Writes(), func(r sandboxtest.Request) bool { return strings.Contains(r.Path, "/leases/") })

	var latencies []time.Duration
	for _, p := range all[:approvals] {
		changed := time.Now()
		p.change("{upgradeApproval: Automatic}")
		p.w.awaitHops("widget.v2.0.0")
		latencies = append(latencies, time.Since(changed))
		p.awaitInstalled("widget.v2.0.0")
	}
	b.ReportMetric(float64(len(writes)), "settled-writes")
	reportApprovals(b, latencies, process)
}

// reportApprovals reports how long the approvals took, and the controller's peak memory.
func reportApprovals(b *testing.B, latencies []time.Duration, process *os.Process) {
	slices.Sort(latencies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(latencies[len(latencies)/2].Milliseconds()), "median-approval-ms")
	b.ReportMetric(float64(latencies[len(latencies)-1].Milliseconds()), "slowest-approval-ms")
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid)); err == nil { // Only Linux has this file.
		kibibytes, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
		b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
	}
}

// runProgram builds opgrade, and runs it until the benchmark ends.
func runProgram(b *testing.B, args ...string) *os.Process {
	program := sandboxtest.Program(b)
	cmd := exec.CommandContext(b.Context(), program, args...)
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() }) // Wait fails because the process is killed.
	return cmd.Process
}
