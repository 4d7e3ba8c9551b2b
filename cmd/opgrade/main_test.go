package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

const childVariable = "OPGRADE_TEST_RUN_MAIN"

// TestMain lets the test binary run as opgrade, which avoids linking a second binary.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

// opgrade returns the command that runs main in a process of its own, with no cluster and no registry credentials.
func opgrade(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	expect.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), childVariable+"=1", "KUBECONFIG="+os.DevNull, "DOCKER_CONFIG="+t.TempDir())
	return cmd
}

func TestHelpAndCompletionFitTheProgramsName(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		program      string
		args         []string
		want, unwant string
	}{
		{"opgrade", []string{"plan", "--help"}, "Usage:\n  opgrade plan NAME", "kubectl opgrade"},
		{"opgrade", []string{"--version"}, "opgrade version ", "kubectl"},
		{"opgrade", []string{"completion", "bash"}, "__start_opgrade", "kubectl"},
		{"/usr/local/bin/kubectl-opgrade", []string{"plan", "--help"}, "Usage:\n  kubectl opgrade plan NAME", "\n  opgrade "},
		{"kubectl-opgrade.EXE", []string{"--help"}, "\n  kubectl opgrade demo\n", "completion"},
		{"kubectl-opgrade", []string{"manifests", "--help"}, "| kubectl opgrade apply opgrade -", "| opgrade"},
		{"kubectl-opgrade", []string{"plan", "--nonsense"}, "see `kubectl opgrade plan --help`", "`opgrade"},
		{"kubectl_complete-opgrade", []string{"ro"}, "rollback\t", "apply"},
		{"kubectl_complete-opgrade", []string{"plan", "-o", ""}, "markdown\n", "Usage"},
	} {
		t.Run(tc.program+" "+strings.Join(tc.args, " "), func(t *testing.T) {
			t.Parallel()
			cmd := opgrade(t, tc.args...)
			cmd.Args[0] = tc.program
			output, err := cmd.CombinedOutput()
			if got := string(output); !strings.Contains(got, tc.want) || strings.Contains(got, tc.unwant) {
				t.Errorf("want %q and not %q in (%v):\n%s", tc.want, tc.unwant, err, got)
			}
		})
	}
}

func TestAClosedPipeNeitherKillsNorComplains(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	expect.NoError(t, err)
	defer writer.Close()
	expect.NoError(t, reader.Close())
	var stderr strings.Builder
	cmd := opgrade(t, "manifests", "--reader")
	cmd.Stdout, cmd.Stderr = writer, &stderr
	_ = cmd.Run()
	if status := cmd.ProcessState.ExitCode(); status != 1 || strings.Contains(stderr.String(), "pipe") {
		t.Errorf("it ended with %v, and said %q", cmd.ProcessState, stderr.String())
	}
}
