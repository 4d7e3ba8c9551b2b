// Package demo implements `opgrade demo`, which runs real commands against the example operator in a sandbox. Start
// with script.go, which lists the commands in order.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/text"
)

// Options say where and how the demo runs.
type Options struct {
	// Opgrade runs a command line and returns its exit status.
	Opgrade     func(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int
	Out, ErrOut io.Writer
	// Keep leaves the sandbox up until the context ends.
	Keep bool
}

// runner runs and prints the demo's commands. After the first failure its methods do nothing, so the script needs no
// error handling.
type runner struct {
	Options
	ctx     context.Context
	sandbox *sandbox.Sandbox
	// dir holds the example's files.
	dir       string
	publisher *publisher
	// background tracks the goroutine that runs the controller.
	background     sync.WaitGroup
	stopController context.CancelFunc
	err            error
}

// Run runs the demo. It returns an error if any command exits with an unexpected status.
func Run(ctx context.Context, options Options) (err error) {
	r := &runner{Options: options, ctx: ctx, stopController: func() {}}
	if r.dir, err = os.MkdirTemp("", "opgrade-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	if r.sandbox, err = sandbox.Start(ctx, sandbox.Options{Progress: options.ErrOut}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.sandbox.Stop()) }()
	if r.sandbox.Kubectl == "" {
		return errors.New("the demo needs kubectl; put it on the PATH or into KUBEBUILDER_ASSETS")
	}
	if r.publisher, err = newPublisher(); err != nil {
		return err
	}
	defer r.publisher.server.Close()
	defer func() {
		r.stopController()
		r.background.Wait()
	}()
	r.writeFiles()
	r.runScript()
	if r.err == nil && options.Keep {
		fmt.Fprintf(r.Out, "\nThe sandbox stays up until Ctrl-C. "+
			"In another terminal:\n\n  export KUBECONFIG=%s\n  cd %s\n",
			text.Shell(r.sandbox.Kubeconfig), text.Shell(r.dir))
		<-ctx.Done()
	}
	return r.err
}

func (r *runner) writeFiles() {
	r.write("widgets.yaml", releases.Samples())
	for _, version := range releases.Versions() {
		manifest, err := releases.Manifest(version)
		r.err = errors.Join(r.err, err)
		r.write("widget-"+version+".yaml", manifest)
	}
}

func (r *runner) write(name string, content []byte) {
	if r.err == nil {
		r.err = os.WriteFile(filepath.Join(r.dir, name), content, 0o600)
	}
}

func (r *runner) title(text string) {
	if r.err == nil {
		fmt.Fprintf(r.Out, "\n%s\n%s\n", text, strings.Repeat("=", len(text)))
	}
}

// narrate prints a comment.
func (r *runner) narrate(text string) {
	if r.err == nil {
		fmt.Fprintf(r.Out, "\n# %s\n", strings.ReplaceAll(text, "\n", "\n# "))
	}
}

// prompt prints a command as a user would type it in the example's folder. It returns the arguments with absolute file
// paths, so that the command can run from any folder.
func (r *runner) prompt(program string, args []string) []string {
	typed := []string{program}
	var actual []string
	for _, arg := range args {
		typed = append(typed, text.Shell(arg))
		if _, err := os.Stat(filepath.Join(r.dir, arg)); err == nil && filepath.Ext(arg) != "" {
			arg = filepath.Join(r.dir, arg)
		}
		actual = append(actual, arg)
	}
	fmt.Fprintf(r.Out, "\n$ %s\n", strings.Join(typed, " "))
	return actual
}

func (r *runner) kubectl(args ...string) {
	if r.err != nil {
		return
	}
	cmd := r.sandbox.KubectlCommand(r.ctx, r.prompt("kubectl", args)...)
	cmd.Stdout, cmd.Stderr = r.Out, r.ErrOut
	if err := cmd.Run(); err != nil {
		r.err = fmt.Errorf("kubectl %s: %w", args[0], err)
	}
}

// awaitCRD waits until a CRD is established, which a person typing the commands would not need to do. It retries,
// because kubectl wait fails on a CRD that has no conditions yet.
func (r *runner) awaitCRD(name string) {
	if r.err != nil {
		return
	}
	established := func(ctx context.Context) (bool, error) {
		return r.sandbox.KubectlCommand(ctx, "wait", "--for=condition=Established", "crd/"+name).Run() == nil, nil
	}
	err := wait.PollUntilContextTimeout(r.ctx, 100*time.Millisecond, time.Minute, true, established)
	if err != nil {
		r.err = fmt.Errorf("waiting for the CRD %s: %w", name, err)
	}
}

// opgrade runs a command that must end with the given status.
func (r *runner) opgrade(status int, args ...string) {
	if r.err != nil {
		return
	}
	actual := append([]string{"--kubeconfig", r.sandbox.Kubeconfig}, r.prompt("opgrade", args)...)
	if args[0] == "apply" || args[0] == "uninstall" {
		actual = append(actual, "--backup-dir", filepath.Join(r.dir, "backups")) // The demo leaves nothing behind.
	}
	if got := r.Opgrade(r.ctx, actual, strings.NewReader(""), r.Out, r.ErrOut); got != status {
		r.err = fmt.Errorf("opgrade %s ended with status %d, not %d", args[0], got, status)
	}
}
