package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const policy = `apiVersion: opgrade.dev/v1alpha1
kind: OperatorPolicy
metadata: {name: widget, namespace: opgrade-system}
spec:
  remediationAction: enforce
  complianceType: musthave
  subscription: {name: widget, namespace: widget-system}
  upgradeApproval: None
  catalog: {url: %q}
`

// publish adds a release to the catalog. It replaces the first of the earlier versions, and skips the others.
func (s *stage) publish(version string, earlier ...string) {
	if s.err == nil {
		s.err = s.publisher.add(version, earlier...)
	}
}

// cat shows a file that it writes.
func (s *stage) cat(name, content string) {
	if s.write(name, []byte(content)); s.err == nil {
		fmt.Fprintf(s.Out, "\n$ cat %s\n%s", name, content)
	}
}

// redirect runs opgrade with its output going to a file.
func (s *stage) redirect(name string, args ...string) {
	if s.err != nil {
		return
	}
	fmt.Fprintf(s.Out, "\n$ opgrade %s > %s\n", strings.Join(args, " "), name)
	var out strings.Builder
	if status := s.Opgrade(s.ctx, args, strings.NewReader(""), &out, s.ErrOut); status != done {
		s.err = fmt.Errorf("opgrade %s ended with status %d", args[0], status)
	}
	s.write(name, []byte(out.String()))
}

// runController runs the controller under its own service account until the demo ends, as the sandbox runs no pods.
func (s *stage) runController() {
	if s.err != nil {
		return
	}
	access, err := s.sandbox.ServiceAccount("opgrade-system", "opgrade")
	var log io.WriteCloser
	if err == nil {
		log, err = os.Create(filepath.Join(s.dir, "controller.log"))
	}
	if s.err = err; err != nil {
		return
	}
	args := []string{"controller", "--leader-elect=false", "--recheck=500ms"}
	fmt.Fprintf(s.Out, "\n$ opgrade %s 2> controller.log &\n", strings.Join(args, " "))
	ctx, stop := context.WithCancel(s.ctx)
	s.stopController = stop
	s.background.Go(func() {
		defer log.Close()
		s.Opgrade(ctx, append(args, "--kubeconfig", access.Kubeconfig), strings.NewReader(""), log, log)
	})
}

// await waits until a field of the policy's status has a value.
func (s *stage) await(field, value string) {
	s.kubectl("-n", "opgrade-system", "wait", "operatorpolicy/widget", "--for=jsonpath={.status."+field+"}="+value, "--timeout=2m")
}
