package sandbox

import (
	"context"
	"os/exec"
	"path/filepath"
)

// KubectlCommand returns a command that runs kubectl as the administrator. It does not use the user's kubectl cache or
// preferences.
func (s *Sandbox) KubectlCommand(ctx context.Context, args ...string) *exec.Cmd {
	flags := []string{"--kubeconfig", s.Kubeconfig, "--cache-dir", filepath.Join(s.dir, "kubectl-cache")}
	cmd := exec.CommandContext(ctx, s.Kubectl, append(flags, args...)...)
	cmd.Env = append(cmd.Environ(), "KUBERC=off")
	return cmd
}
