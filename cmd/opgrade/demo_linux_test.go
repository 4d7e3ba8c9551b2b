package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestCtrlCEndsAKeptDemoAndLeavesNothing(t *testing.T) {
	sandboxtest.SkipIfShort(t)
	t.Parallel()
	tmp := t.TempDir()
	cmd := opgrade(t, "demo", "--keep")
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // For a test that fails before its own Wait.

	awaitLine(t, stdout, "export KUBECONFIG=")
	if running := processesIn(tmp); !strings.Contains(running, "--etcd-servers") {
		t.Fatalf("the demo kept no API server; running:\n%s", running)
	}

	expect.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // A terminal signals the whole group.
	expect.NoError(t, cmd.Wait())
	for deadline := time.Now().Add(time.Minute); processesIn(tmp) != ""; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still running:\n%s", processesIn(tmp))
		}
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("files left: %v, %v", left, err)
	}
}

func awaitLine(t *testing.T, output io.Reader, want string) {
	t.Helper()
	var seen []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if seen = append(seen, lines.Text()); strings.Contains(lines.Text(), want) {
			return
		}
	}
	t.Fatalf("the output ended without %q:\n%s", want, strings.Join(seen, "\n"))
}

// processesIn returns the command lines of the processes that name a file in tmp, as all of the sandbox's do.
func processesIn(tmp string) string {
	var found []string
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		line, _ := os.ReadFile(process + "/cmdline") // It may have ended since.
		if strings.Contains(string(line), tmp) {
			found = append(found, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return strings.Join(found, "\n")
}
