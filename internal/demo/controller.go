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
func (r *runner) publish(version string, earlier ...string) {
	if r.err == nil {
		r.err = r.publisher.add(version, earlier...)
	}
}

// cat writes a file and prints it as the cat command would.
func (r *runner) cat(name, content string) {
	if r.write(name, []byte(content)); r.err == nil {
		fmt.Fprintf(r.Out, "\n$ cat %s\n%s", name, content)
	}
}

// redirect runs opgrade with its output going to a file.
func (r *runner) redirect(name string, args ...string) {
	if r.err != nil {
		return
	}
	fmt.Fprintf(r.Out, "\n$ opgrade %s > %s\n", strings.Join(args, " "), name)
	var out strings.Builder
	if status := r.Opgrade(r.ctx, args, strings.NewReader(""), &out, r.ErrOut); status != done {
		r.err = fmt.Errorf("opgrade %s ended with status %d", args[0], status)
	}
	r.write(name, []byte(out.String()))
}

// runController runs the controller in this process until the demo ends, because the sandbox runs no pods. It uses the
// controller's own service account.
func (r *runner) runController() {
	if r.err != nil {
		return
	}
	access, err := r.sandbox.ServiceAccount("opgrade-system", "opgrade")
	var log io.WriteCloser
	if err == nil {
		log, err = os.Create(filepath.Join(r.dir, "controller.log"))
	}
	if r.err = err; err != nil {
		return
	}
	args := []string{"controller", "--leader-elect=false", "--recheck=500ms"}
	fmt.Fprintf(r.Out, "\n$ opgrade %s 2> controller.log &\n", strings.Join(args, " "))
	ctx, stop := context.WithCancel(r.ctx)
	r.stopController = stop
	r.background.Go(func() {
		defer log.Close()
		r.Opgrade(ctx, append(args, "--kubeconfig", access.Kubeconfig), strings.NewReader(""), log, log)
	})
}

// await waits until a field of the policy's status has the given value.
func (r *runner) await(field, value string) {
	r.kubectl("-n", "opgrade-system", "wait", "operatorpolicy/widget",
		"--for=jsonpath={.status."+field+"}="+value, "--timeout=2m")
}
