package sandboxtest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// Kubectl runs kubectl as the administrator and returns its standard output.
func (s *Sandbox) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return s.KubectlStdin(t, "", args...)
}

// KubectlStdin is Kubectl with a standard input, for "-f -".
func (s *Sandbox) KubectlStdin(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	stdout, err := s.TryKubectl(t, stdin, args...)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

// TryKubectl is KubectlStdin for a command that may fail. The error holds its standard error.
func (s *Sandbox) TryKubectl(t testing.TB, stdin string, args ...string) (string, error) {
	t.Helper()
	if s.Sandbox.Kubectl == "" {
		t.Fatal("kubectl: not found; put it in KUBEBUILDER_ASSETS or on the PATH")
	}
	cmd := s.KubectlCommand(t.Context(), args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

// AwaitPermission waits until a user may do something, which is given as the arguments of `kubectl auth can-i`. The API
// server learns of a new role or binding from a watch, so a request right after their creation may still be refused.
func (s *Sandbox) AwaitPermission(t testing.TB, user string, args ...string) {
	t.Helper()
	Eventually(t, func() error {
		_, err := s.TryKubectl(t, "", append([]string{"auth", "can-i", "--as", user}, args...)...)
		return err
	})
}
