package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const childVariable = "OPGRADE_TEST_SANDBOX_CHILD"

// usersKubeconfig names no server, so using it would be an error.
const usersKubeconfig = "apiVersion: v1\nkind: Config\ncurrent-context: production\n"

// A child is this test program acting as the demo does, with a home and a temporary folder of its own.
type child struct {
	*exec.Cmd
	stdout    *bufio.Reader
	home, tmp string
}

// actAsChild runs a sandbox until Ctrl-C, and exits, if this process is a child.
func actAsChild() {
	if os.Getenv(childVariable) == "" {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	s, err := Start(ctx, Options{})
	if err == nil {
		fmt.Println("ready")
		<-ctx.Done()
		err = errors.Join(s.Stop(), s.Stop())
	}
	stop()
	fmt.Println("ended:", err)
	os.Exit(0)
}

func startChild(t *testing.T) *child {
	t.Helper()
	actAsChild()
	if testing.Short() {
		t.Skip("this test needs an API server, which -short leaves out")
	}
	t.Parallel()
	found, err := findPrograms(t.Context(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	c := &child{home: t.TempDir(), tmp: filepath.Join(t.TempDir(), "it's temporary")}
	err = errors.Join(os.Mkdir(c.tmp, 0o700), os.Mkdir(filepath.Dir(c.kubeconfig()), 0o700),
		os.WriteFile(c.kubeconfig(), []byte(usersKubeconfig), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	c.Cmd = exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	c.Env = append(c.Environ(), childVariable+"=1", assetsVariable+"="+filepath.Dir(found.apiServer),
		"HOME="+c.home, "TMPDIR="+c.tmp, "KUBECONFIG="+c.kubeconfig(), "USE_EXISTING_CLUSTER=true")
	c.Stderr = t.Output()
	stdout, err := c.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	c.stdout = bufio.NewReader(stdout)
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Wait() }) // Some are killed.
	return c
}

func (c *child) kubeconfig() string { return filepath.Join(c.home, ".kube", "config") }

func (c *child) expect(t *testing.T, want string) {
	t.Helper()
	if got, err := c.stdout.ReadString('\n'); got != want+"\n" {
		t.Fatalf("the child said %q (%v), want %q", got, err, want)
	}
}

func (c *child) signal(t *testing.T, s os.Signal) {
	t.Helper()
	if err := c.Process.Signal(s); err != nil {
		t.Fatal(err)
	}
}

// processes returns the command lines that mention the child's folder, watchdogs included.
func (c *child) processes() string {
	var lines []string
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, err := os.ReadFile(file); err == nil && strings.Contains(string(line), c.tmp) {
			lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return strings.Join(lines, "\n")
}

func (c *child) await(t *testing.T, what string, done func(processes string) bool) {
	t.Helper()
	for deadline := time.Now().Add(startStopTimeout); !done(c.processes()); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s; running:\n%s", what, c.processes())
		}
	}
}

func (c *child) awaitAPIServer(t *testing.T) {
	t.Helper()
	c.await(t, "the API server", func(processes string) bool { return strings.Contains(processes, "--etcd-servers") })
}

func (c *child) awaitNoProcess(t *testing.T) {
	t.Helper()
	c.await(t, "every process to end", func(processes string) bool { return processes == "" })
}

func (c *child) expectNothingLeft(t *testing.T) {
	t.Helper()
	// The programs must be gone by now. Their watchdogs may take another moment.
	if left := c.processes(); strings.Contains(left, ".program ") {
		t.Errorf("still running:\n%s", left)
	}
	c.awaitNoProcess(t)
	if left, err := os.ReadDir(c.tmp); err != nil || len(left) > 0 {
		t.Errorf("files left: %v, %v", left, err)
	}
}

func TestStopLeavesNothingAndKubeconfigUntouched(t *testing.T) {
	c := startChild(t)
	c.expect(t, "ready")
	c.awaitAPIServer(t)
	c.signal(t, os.Interrupt)
	c.expect(t, "ended: <nil>")
	c.expectNothingLeft(t)

	if got, err := os.ReadFile(c.kubeconfig()); err != nil || string(got) != usersKubeconfig {
		t.Errorf("the user's kubeconfig is now %q, %v", got, err)
	}
}

func TestInterruptedStartLeavesNothing(t *testing.T) {
	c := startChild(t)
	c.awaitAPIServer(t)
	c.signal(t, os.Interrupt)
	c.expect(t, "ended: sandbox: context canceled")
	c.expectNothingLeft(t)
}

func TestKilledParentLeavesNoProcess(t *testing.T) {
	c := startChild(t)
	c.awaitAPIServer(t)
	c.signal(t, syscall.SIGKILL)
	c.awaitNoProcess(t)
}
