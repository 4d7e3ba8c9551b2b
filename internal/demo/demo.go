// Package demo runs real commands on the example operator, in a sandbox.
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

// stage is what the acts play on. After the first failure its methods do nothing, so an act reads as a script.
type stage struct {
	Options
	ctx     context.Context
	sandbox *sandbox.Sandbox
	// dir holds the example's files.
	dir       string
	publisher *publisher
	// background is the controller, once it runs.
	background     sync.WaitGroup
	stopController context.CancelFunc
	err            error
}

// Run plays the demo. It fails if any command ends otherwise than the script says.
func Run(ctx context.Context, options Options) (err error) {
	s := &stage{Options: options, ctx: ctx, stopController: func() {}}
	if s.dir, err = os.MkdirTemp("", "opgrade-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	if s.sandbox, err = sandbox.Start(ctx, sandbox.Options{Progress: options.ErrOut}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.sandbox.Stop()) }()
	if s.sandbox.Kubectl == "" {
		return errors.New("the demo needs kubectl; put it on the PATH or into KUBEBUILDER_ASSETS")
	}
	if s.publisher, err = newPublisher(); err != nil {
		return err
	}
	defer s.publisher.server.Close()
	defer func() {
		s.stopController()
		s.background.Wait()
	}()
	s.writeFiles()
	s.play()
	if s.err == nil && options.Keep {
		fmt.Fprintf(s.Out, "\nThe sandbox stays up until Ctrl-C. In another terminal:\n\n  export KUBECONFIG=%s\n  cd %s\n",
			text.Shell(s.sandbox.Kubeconfig), text.Shell(s.dir))
		<-ctx.Done()
	}
	return s.err
}

func (s *stage) writeFiles() {
	s.write("widgets.yaml", releases.Samples())
	for _, version := range releases.Versions() {
		manifest, err := releases.Manifest(version)
		s.err = errors.Join(s.err, err)
		s.write("widget-"+version+".yaml", manifest)
	}
}

func (s *stage) write(name string, content []byte) {
	if s.err == nil {
		s.err = os.WriteFile(filepath.Join(s.dir, name), content, 0o600)
	}
}

func (s *stage) title(text string) {
	if s.err == nil {
		fmt.Fprintf(s.Out, "\n%s\n%s\n", text, strings.Repeat("=", len(text)))
	}
}

// narrate prints a comment.
func (s *stage) narrate(text string) {
	if s.err == nil {
		fmt.Fprintf(s.Out, "\n# %s\n", strings.ReplaceAll(text, "\n", "\n# "))
	}
}

// prompt prints a command as it is typed in the example's folder, and returns its arguments for running it from anywhere.
func (s *stage) prompt(program string, args []string) []string {
	typed := []string{program}
	var actual []string
	for _, arg := range args {
		typed = append(typed, text.Shell(arg))
		if _, err := os.Stat(filepath.Join(s.dir, arg)); err == nil && filepath.Ext(arg) != "" {
			arg = filepath.Join(s.dir, arg)
		}
		actual = append(actual, arg)
	}
	fmt.Fprintf(s.Out, "\n$ %s\n", strings.Join(typed, " "))
	return actual
}

func (s *stage) kubectl(args ...string) {
	if s.err != nil {
		return
	}
	cmd := s.sandbox.KubectlCommand(s.ctx, s.prompt("kubectl", args)...)
	cmd.Stdout, cmd.Stderr = s.Out, s.ErrOut
	if err := cmd.Run(); err != nil {
		s.err = fmt.Errorf("kubectl %s: %w", args[0], err)
	}
}

// awaitCRD stands for the moment that a person takes to type. It tries again, because kubectl wait fails
// on a CRD that has no conditions yet.
func (s *stage) awaitCRD(name string) {
	if s.err != nil {
		return
	}
	err := wait.PollUntilContextTimeout(s.ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return s.sandbox.KubectlCommand(ctx, "wait", "--for=condition=Established", "crd/"+name).Run() == nil, nil
	})
	if err != nil {
		s.err = fmt.Errorf("waiting for the CRD %s: %w", name, err)
	}
}

// opgrade runs a command that must end with the given status.
func (s *stage) opgrade(status int, args ...string) {
	if s.err != nil {
		return
	}
	actual := append([]string{"--kubeconfig", s.sandbox.Kubeconfig}, s.prompt("opgrade", args)...)
	if args[0] == "apply" || args[0] == "uninstall" {
		actual = append(actual, "--backup-dir", filepath.Join(s.dir, "backups")) // The demo leaves nothing behind.
	}
	if got := s.Opgrade(s.ctx, actual, strings.NewReader(""), s.Out, s.ErrOut); got != status {
		s.err = fmt.Errorf("opgrade %s ended with status %d, not %d", args[0], got, status)
	}
}
